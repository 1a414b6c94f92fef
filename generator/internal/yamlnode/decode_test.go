package yamlnode

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"
)

// recorder is a format with no types of its own, which notes the faults.
type recorder struct{ faults []string }

func (*recorder) Custom(*yaml.Node, reflect.Value, string) bool { return false }
func (*recorder) MapKey(n *yaml.Node, into reflect.Value)       { into.SetString(n.Value) }

func (*recorder) Entries(n *yaml.Node) (entries []Entry) {
	for i := 0; i < len(n.Content); i += 2 {
		entries = append(entries, Entry{n.Content[i], n.Content[i+1]})
	}
	return entries
}

func (r *recorder) UnknownKey(key *yaml.Node, known []string) {
	r.faults = append(r.faults, fmt.Sprintf("%d:%d: %s is not among %s", key.Line, key.Column, key.Value, known))
}

func (r *recorder) Mismatch(n *yaml.Node, name string, want Shape) {
	r.faults = append(r.faults, fmt.Sprintf("%d:%d: %s must be %s", n.Line, n.Column, name, want))
}

type shelf struct {
	Name   string         `key:"name,omitempty"`
	Open   bool           `key:"open"`
	Sizes  []int          `key:"sizes"`
	Stock  map[string]int `key:"stock"`
	Next   *shelf         `key:"next"`
	Hidden string         `key:"-"`
}

func decode(t *testing.T, text string) (shelf, []string) {
	t.Helper()
	roots, syntax := Parse([]byte(text))
	if syntax != nil {
		t.Fatal(syntax)
	}
	var got shelf
	var format recorder
	d := Decoder{Format: &format, Tag: "key", Fields: map[reflect.Type]map[string]int{}}
	d.Decode(roots[0], reflect.ValueOf(&got).Elem(), "the shelf")
	return got, format.faults
}

func TestDecodeFillsEveryShape(t *testing.T) {
	got, faults := decode(t, "name: 007\nopen: yes\nsizes: &s [1, 2]\nstock: {a: 3}\nnext: {sizes: *s, stock: {}, next: }")
	want := shelf{Name: "007", Open: true, Sizes: []int{1, 2}, Stock: map[string]int{"a": 3}, Next: &shelf{Sizes: []int{1, 2}}}
	if diff := cmp.Diff(want, got); diff != "" || len(faults) > 0 {
		t.Errorf("faults: %q\n%s", faults, diff)
	}
}

func TestDecodeReportsEveryFaultAtItsPlace(t *testing.T) {
	_, faults := decode(t, "name: [a]\nopen: 'yes'\nsizes: [1, x]\nstock: 3\nnext: {sizes: 1}\n'-': a")
	want := []string{
		"1:7: name must be a string",
		"2:7: open must be true or false",
		"3:12: an item of sizes must be a number",
		"4:8: stock must be a mapping",
		"5:15: sizes must be a list",
		"6:1: - is not among [name open sizes stock next]",
	}
	if diff := cmp.Diff(want, faults); diff != "" {
		t.Error(diff)
	}
}

func TestParseKeepsTheDocumentsBeforeASyntaxError(t *testing.T) {
	roots, syntax := Parse([]byte("a: 1\n---\nb: 2\nc: d: e\n"))
	if len(roots) != 1 {
		t.Errorf("got %d documents, want the first", len(roots))
	}
	if diff := cmp.Diff(&SyntaxError{Line: 4, Message: "mapping values are not allowed in this context"}, syntax); diff != "" {
		t.Error(diff)
	}
}
