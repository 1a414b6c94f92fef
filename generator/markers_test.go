package generator

import (
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
)

func TestMarkersPageIsCurrent(t *testing.T) {
	const page = "../docs/markers.md"
	want, err := emit.Parse("docs/markers.md.tmpl").Text(byDialect())
	if err == nil && os.Getenv("UPDATE_SCRIPTS") != "" {
		err = os.WriteFile(page, want, 0o666)
	}
	if err != nil {
		t.Fatal(err)
	}
	got, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), string(got)); diff != "" {
		t.Errorf("docs/markers.md is stale; run this test with UPDATE_SCRIPTS=1:\n%s", diff)
	}
}
