package fieldpath_test

import (
	"testing"

	"github.com/ctrlgen/ctrlgen/generator/internal/fieldpath"
)

func TestBothQuotesMeanTheSame(t *testing.T) {
	for text, want := range map[string]string{
		`.spec.volumes[].name`:           `.spec.volumes[].name`,
		`.spec.items[*]`:                 `.spec.items[*]`,
		`.metadata.annotations['a.b/c']`: `.metadata.annotations['a.b/c']`,
		`.metadata.annotations["a.b/c"]`: `.metadata.annotations['a.b/c']`,
		`.data["a\"]"].x`:                `.data['a"]'].x`,
	} {
		steps, err := fieldpath.Parse(text)
		if err != nil {
			t.Errorf("%s: %v", text, err)
			continue
		}
		if got, err := fieldpath.ForRuntime(steps); got != want || err != nil {
			t.Errorf("%s is spelt %s, %v; want %s", text, got, err, want)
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
