package fieldpath_test

import (
	"slices"
	"testing"

	"github.com/ctrlgen/ctrlgen/internal/shared/fieldpath"
)

func TestPathsSplitIntoSteps(t *testing.T) {
	for text, want := range map[string][]string{
		`.spec.volumes[].name`:  {"spec", "volumes", "*", "name"},
		`.spec.items[*]`:        {"spec", "items", "*"},
		`.annotations['a.b/c']`: {"annotations", "a.b/c"},
		`.annotations["a.b/c"]`: {"annotations", "a.b/c"},
		`.data["a\"]"].x`:       {"data", `a"]`, "x"},
	} {
		steps, err := fieldpath.Parse(text)
		var got []string
		for _, step := range steps {
			if step.All {
				step.Key = "*"
			}
			got = append(got, step.Key)
		}
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%s has the steps %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestPathsHaveOneSpelling(t *testing.T) {
	for text, want := range map[string]string{
		`.spec['a-b'][*].c_1`: `.spec.a-b[].c_1`,
		`.spec['a.b']`:        `.spec["a.b"]`,
		`.a/b['']['"']`:       `["a/b"][""]["\""]`,
	} {
		for _, spelling := range []string{text, want} {
			steps, err := fieldpath.Parse(spelling)
			if got := fieldpath.Format(steps...); err != nil || got != want {
				t.Errorf("%s is spelt %s, %v; want %s", spelling, got, err, want)
			}
		}
	}
}

func TestMalformedPathsAreRefused(t *testing.T) {
	for _, text := range []string{"spec", ".", ".a..b", ".a[", ".a[0]", ".a['b", `.a["b"`, ".a[]b"} {
		if steps, err := fieldpath.Parse(text); err == nil {
			t.Errorf("%s parses as %v", text, steps)
		}
	}
}
