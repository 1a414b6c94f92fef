package fields

import (
	"errors"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

type Inlined struct {
	Labels map[string]string `json:"labels"`
}

type ref struct {
	Name      *string  `json:"name,omitempty"`
	Aliases   []string `json:"aliases"`
	Namespace string   `json:"namespace"`
}

type object struct {
	*Inlined `json:",inline"`
	Refs     []ref           `json:"refs"`
	ByRole   map[string]*ref `json:"byRole"`
	Home     string          `json:"home"`
	Count    int             `json:"count"`
	Untagged string
	hidden   []any
	when     time.Time
}

func sample() *object {
	return &object{
		Inlined: &Inlined{Labels: map[string]string{"a.io/b": "labelled"}},
		Refs:    []ref{{Name: new("x"), Namespace: "n1", Aliases: []string{"p", ""}}, {Namespace: "n2"}, {Name: new("y")}},
		ByRole:  map[string]*ref{"db": {Name: new("z"), Namespace: "n3"}, "none": nil},
		Home:    "home", Untagged: "plain", hidden: []any{map[string]int{"n": 1}}, when: time.Unix(1, 0),
	}
}

func TestPairs(t *testing.T) {
	for _, test := range []struct{ names, namespaces, want string }{
		{".refs[].name", ".refs[*].namespace", "/y n1/x"},
		{".refs.name", ".home", "home/x home/y"},
		{".refs[].aliases[]", ".refs[].namespace", "n1/p"},
		{".byRole[*].name", ".byRole[*].namespace", "n3/z"},
		{".byRole.db.name", "", "/z"},
		{".labels['a.io/b']", "", "/labelled"},
		{".Untagged", "", "/plain"},
	} {
		names, err := Compile(reflect.TypeFor[*object](), test.names)
		if err != nil {
			t.Fatal(err)
		}
		namespaces, _ := Compile(reflect.TypeFor[*object](), test.namespaces)
		var got []string
		for _, root := range []any{sample(), &object{}, nil} {
			Pairs(root, names, namespaces, func(namespace, name string) { got = append(got, namespace+"/"+name) })
		}
		if slices.Sort(got); strings.Join(got, " ") != test.want {
			t.Errorf("%s: got %v, want %s", test.names, got, test.want)
		}
	}
}

func TestBadPaths(t *testing.T) {
	for path, want := range map[string]string{
		"home": "not of the form", ".refs[0].name": "not of the form", ".refs..name": "not of the form", ".labels['a": "not of the form",
		".refs[].nome": `no field "nome"`, ".hidden": `no field "hidden"`, ".count": "not to a string", "": "not to a string", ".home[]": "neither a list nor a map",
	} {
		if _, err := Compile(reflect.TypeFor[*object](), path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", path, err, want)
		}
	}
}

func TestCloneSharesNothing(t *testing.T) {
	original := sample()
	clone := Clone[any](original).(*object)
	if !reflect.DeepEqual(clone, original) || clone.when.Location() != time.Local {
		t.Fatalf("the clone differs: %+v", clone)
	}
	clone.Labels["new"], *clone.Refs[0].Name, clone.Refs[0].Aliases[0], clone.ByRole["db"].Namespace = "1", "2", "3", "4"
	clone.hidden[0].(map[string]int)["n"] = 5
	if !reflect.DeepEqual(original, sample()) {
		t.Errorf("the original changed: %+v", original)
	}
}

type knot struct {
	self    *knot
	byName  map[string]any
	list    []any
	problem error
}

// Error makes the knot itself an error, which must be copied all the same.
func (*knot) Error() string { return "knot" }

func TestCloneKeepsCyclesAndErrors(t *testing.T) {
	original := &knot{byName: map[string]any{}, list: make([]any, 2), problem: io.EOF}
	original.self, original.byName["map"], original.list[0] = original, original.byName, original.list

	clone := Clone[any](original).(*knot)
	clone.byName["map"].(map[string]any)["new"] = true
	clone.list[0].([]any)[1] = true
	if clone.self != clone || clone.byName["new"] == nil || clone.list[1] == nil || !errors.Is(clone.problem, io.EOF) {
		t.Error("the clone has another shape")
	}
	if clone == original || len(original.byName) != 1 || original.list[1] != nil {
		t.Error("the original is shared")
	}
}
