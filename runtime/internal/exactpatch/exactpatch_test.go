package exactpatch_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/utils/ptr"

	"github.com/ctrlgen/ctrlgen/runtime/internal/exactpatch"
	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
)

// ship has what makes a Go type's encoding differ from what was sent: fields without omitempty, structs that are never
// left out, and values that are written in a canonical form.
type ship struct {
	Crew    int               `json:"crew"`
	Flag    string            `json:"flag,omitempty"`
	Armed   *bool             `json:"armed,omitempty"`
	Labels  map[string]string `json:"labels,omitempty"`
	Hold    hold              `json:"hold,omitempty"`
	Spare   *hold             `json:"spare,omitempty"`
	Holds   []hold            `json:"holds"`
	Ropes   []rope            `json:"ropes,omitempty"`
	Built   metav1.Time       `json:"built,omitempty"`
	Tonnage resource.Quantity `json:"tonnage,omitempty"`
}

type hold struct {
	Name   string                      `json:"name"`
	Depth  int64                       `json:"depth"`
	Limits corev1.ResourceRequirements `json:"limits,omitempty"`
}

// rope has no field that lists are usually keyed by.
type rope struct {
	To     string   `json:"to"`
	Length int      `json:"length"`
	Width  int      `json:"width"`
	Fibre  string   `json:"fibre,omitempty"`
	Knots  []string `json:"knots,omitempty"`
}

func widenAndAppend(s *ship) {
	for i := range s.Ropes {
		s.Ropes[i].Width = 5
	}
	s.Ropes = append(s.Ropes, rope{To: "x"})
}

func (s *ship) defaultRopes() {
	for i, r := range s.Ropes {
		s.Ropes[i] = rope{To: r.To, Length: cmp.Or(r.Length, 8), Width: cmp.Or(r.Width, 2), Fibre: cmp.Or(r.Fibre, "hemp"), Knots: r.Knots}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func decode(t *testing.T, text []byte) *ship {
	t.Helper()
	s := new(ship)
	if err := json.Unmarshal(text, s); err != nil {
		t.Fatal(err)
	}
	return s
}

func TestG17APatchHoldsOnlyTheChange(t *testing.T) {
	for _, c := range []struct {
		sent   string
		change func(*ship)
		want   string
	}{
		{`{"tonnage":"1000m","later":1}`, func(*ship) {}, ``},
		{`{}`, func(s *ship) { s.Hold.Depth = 3 }, `[{"op":"add","path":"/hold","value":{"depth":3}}]`},
		{`{"spare":null}`, func(s *ship) { s.Spare = &hold{} }, `[{"op":"add","path":"/spare","value":{}}]`},
		{`{}`, func(s *ship) { s.Armed = ptr.To(false) }, `[{"op":"add","path":"/armed","value":false}]`},
		{`{"crew":3,"flag":"x"}`, func(s *ship) { s.Crew, s.Flag = 0, "" }, `[{"op":"replace","path":"/crew","value":0},{"op":"remove","path":"/flag"}]`},
		{`{"labels":{}}`, func(s *ship) { s.Labels["a/b~"] = "" }, `[{"op":"add","path":"/labels/a~1b~0","value":""}]`},
		{`{"hold":{"depth":9007199254740992}}`, func(s *ship) { s.Hold.Depth++ }, `[{"op":"replace","path":"/hold/depth","value":9007199254740993}]`},
		{
			`{"holds":[{"name":"b","later":1}]}`, func(s *ship) { s.Holds = slices.Insert(s.Holds, 0, hold{Name: "a"}) },
			`[{"op":"add","path":"/holds/0","value":{"name":"a"}}]`,
		},
		{
			`{"holds":[{"name":"a","later":1}]}`, func(s *ship) { s.Holds[0] = hold{Name: "b"} },
			`[{"op":"remove","path":"/holds/0/later"},{"op":"replace","path":"/holds/0/name","value":"b"}]`,
		},
		{`{"holds":[{"later":1}]}`, func(s *ship) { s.Holds[0].Name = "a" }, `[{"op":"add","path":"/holds/0/name","value":"a"}]`},
		{
			`{"ropes":[{"to":"a","width":2,"fibre":"hemp","later":1},{"to":"a","length":8,"width":2,"fibre":"hemp"}]}`, (*ship).defaultRopes,
			`[{"op":"add","path":"/ropes/0/length","value":8}]`,
		},
		{
			`{"ropes":[{"later":1},{"later":2}]}`, widenAndAppend,
			`[{"op":"add","path":"/ropes/0/width","value":5},{"op":"add","path":"/ropes/1/width","value":5},{"op":"add","path":"/ropes/2","value":{"to":"x"}}]`,
		},
		{
			`{"ropes":[{"to":"a","later":1},{"to":"a","width":5,"later":2}]}`, widenAndAppend,
			`[{"op":"add","path":"/ropes/0/width","value":5},{"op":"add","path":"/ropes/2","value":{"to":"x"}}]`,
		},
		{
			`{"ropes":[{"to":"a","later":1}]}`, func(s *ship) { s.Ropes = slices.Insert(s.Ropes, 0, rope{To: "a", Width: 1}) },
			`[{"op":"add","path":"/ropes/0","value":{"to":"a","width":1}}]`,
		},
		{
			`{"holds":[{"name":"a","depth":1,"limits":{"limits":{"cpu":"1"}},"later":1}]}`,
			func(s *ship) { s.Holds[0].Name = "A"; s.Holds = append(s.Holds, hold{Name: "b"}) },
			`[{"op":"replace","path":"/holds/0/name","value":"A"},{"op":"add","path":"/holds/1","value":{"name":"b"}}]`,
		},
		{
			`{"ropes":[{"to":"a","later":1}]}`, func(s *ship) { s.Ropes = []rope{{To: "a", Length: 1, Width: 1}, {To: "b"}} },
			`[{"op":"add","path":"/ropes/0/length","value":1},{"op":"add","path":"/ropes/0/width","value":1},{"op":"add","path":"/ropes/1","value":{"to":"b"}}]`,
		},
	} {
		s := decode(t, []byte(c.sent))
		got := must(exactpatch.Of([]byte(c.sent), s, func() error { c.change(s); return nil }))
		if string(got) != c.want {
			t.Errorf("for %s:\ngot  %s\nwant %s", c.sent, got, c.want)
		}
	}
}

// draw makes objects as a client sends them, and changes as a defaulter makes them.
type draw struct{ *rand.Rand }

// some returns an object with each of some fields by chance, and with one that the Go types lack.
func (d draw) some(id string, fields jsontree.Object) jsontree.Object {
	object := jsontree.Object{"unknown": id}
	for _, key := range []string{"crew", "flag", "armed", "labels", "hold", "spare", "holds", "tonnage", "depth", "limits", "ropes", "length", "width", "fibre", "knots"} {
		if value, ok := fields[key]; ok && d.IntN(2) == 0 {
			object[key] = value
		}
	}
	return object
}

func (d draw) hold(name string) jsontree.Object {
	h := d.some(name, jsontree.Object{"depth": 1 + d.IntN(9), "limits": jsontree.Object{"limits": jsontree.Object{"cpu": "1000m"}}})
	h["name"] = name
	return h
}

func (d draw) ship() []byte {
	holds := []any{}
	for i := range d.IntN(4) {
		holds = append(holds, d.hold(fmt.Sprint("item", i)))
	}
	ropes := []any{}
	for i := range d.IntN(5) {
		r := d.some(fmt.Sprint("rope", i), jsontree.Object{"length": 7 + d.IntN(2), "width": 2, "fibre": "hemp", "knots": []any{"reef", "bow", "hitch"}})
		r["to"] = r["unknown"]
		ropes = append(ropes, r)
	}
	return must(json.Marshal(d.some("ship", jsontree.Object{
		"crew": 1 + d.IntN(9), "flag": "x", "armed": true, "labels": jsontree.Object{"a": "b"}, "tonnage": "1000m",
		"hold": d.hold("hold"), "spare": d.hold("spare"), "holds": holds, "ropes": ropes,
	})))
}

// change sets no zero value.
func (d draw) change(s *ship, n int) {
	name, at := fmt.Sprint("new", n), d.IntN(len(s.Holds)+1)
	switch choice := d.IntN(17); {
	case choice == 0:
		s.Crew += 10
	case choice == 1:
		s.Flag = ""
	case choice == 2:
		s.Labels = map[string]string{"a/b": name}
	case choice == 3:
		s.Hold.Limits.Requests = corev1.ResourceList{"cpu": resource.MustParse("2")}
	case choice == 4 && s.Spare == nil:
		s.Spare = &hold{Name: name}
	case choice == 5:
		s.Holds = slices.Insert(s.Holds, at, hold{Name: name})
	case choice == 6 && at < len(s.Holds):
		s.Holds = slices.Delete(s.Holds, at, at+1)
	case choice == 7 && at < len(s.Holds):
		s.Holds[at].Depth += 10
	case choice == 8:
		slices.Reverse(s.Holds)
	case choice == 9 || choice == 10:
		s.defaultRopes()
	case choice == 11:
		s.Ropes = slices.Insert(s.Ropes, d.IntN(len(s.Ropes)+1), rope{To: name, Length: 3})
	case choice == 12:
		slices.Reverse(s.Ropes)
	case choice == 14:
		for i := range s.Ropes {
			s.Ropes[i].Knots = slices.Insert(s.Ropes[i].Knots, 0, name)
		}
	case choice == 15:
		for i := range s.Ropes {
			slices.Sort(s.Ropes[i].Knots)
		}
	case choice == 13 && len(s.Ropes) > 0:
		s.Ropes = s.Ropes[1:]
	}
}

func TestG17RandomDefaultsArePatchedExactly(t *testing.T) {
	d := draw{rand.New(rand.NewPCG(1, 1))}
	patches := 0
	for range 3000 {
		sent := d.ship()
		s := decode(t, sent)
		patch := must(exactpatch.Of(sent, s, func() error {
			for n := range d.IntN(4) {
				d.change(s, n)
			}
			return nil
		}))
		result := sent
		if patch != nil {
			patches++
			result = must(must(jsonpatch.DecodePatch(patch)).Apply(sent))
		}
		fail := func(format string, args ...any) {
			t.Fatalf("%s\nsent:   %s\npatch:  %s\nresult: %s", fmt.Sprintf(format, args...), sent, patch, result)
		}

		if !equality.Semantic.DeepEqual(decode(t, result), s) {
			fail("the result is not %+v", s)
		}
		kept := []string{"ship", s.Hold.Name}
		for _, h := range append(slices.Clone(s.Holds), ptr.Deref(s.Spare, hold{})) {
			kept = append(kept, h.Name)
		}
		for _, id := range kept {
			if unknown := `"unknown":"` + id + `"`; strings.Contains(string(sent), unknown) && !strings.Contains(string(result), unknown) {
				fail("%s is lost", unknown)
			}
		}
		ropes, _ := must(jsontree.Parse(result))["ropes"].([]any)
		for i, r := range s.Ropes {
			if id, _ := ropes[i].(jsontree.Object)["unknown"].(string); id != r.To && (id != "" || strings.HasPrefix(r.To, "rope")) {
				fail("%s has the unknown field of %q", r.To, id)
			}
		}
		for _, added := range []string{`:0`, `""`, `{}`, `null`, `"1"`, `"0"`} {
			if strings.Contains(string(result), added) {
				fail("%s is added", added)
			}
		}
	}
	if patches < 1000 {
		t.Errorf("only %d changes gave a patch", patches)
	}
}
