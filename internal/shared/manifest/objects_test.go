package manifest_test

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/ctrlgen/ctrlgen/internal/shared/manifest"
)

func folderOf(t *testing.T, files map[string]string) string {
	t.Helper()
	tree := fstest.MapFS{}
	for name, content := range files {
		tree[name] = &fstest.MapFile{Data: []byte(content)}
	}
	dir := t.TempDir()
	if err := os.CopyFS(dir, tree); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestReadFindsTheObjectsOfAFolder(t *testing.T) {
	objects, err := manifest.Read(folderOf(t, map[string]string{
		"a.YML":       "just text\n---\n{apiVersion: v1, kind: A, size: 9007199254740993}",
		"b/list.json": `{"apiVersion": "v1", "kind": "BList", "items": [{"size": 1}]}`,
		"c.yaml":      "---\n{apiVersion: v1, kind: C, items: many}\n---\n{apiVersion: v1, kind: WishList, items: many}",
		"notes.txt":   "{not read",
		".c.yaml":     "{not read",
		".git/d.yaml": "{not read",
	}))
	if err != nil {
		t.Fatal(err)
	}
	var got []map[string]any
	for _, object := range objects {
		got = append(got, object.Object)
	}
	want := []map[string]any{
		{"apiVersion": "v1", "kind": "A", "size": int64(9007199254740993)},
		{"apiVersion": "v1", "kind": "B", "size": int64(1)},
		{"apiVersion": "v1", "kind": "C", "items": "many"},
		{"apiVersion": "v1", "kind": "WishList", "items": "many"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAnErrorNamesItsFile(t *testing.T) {
	for _, content := range []string{"a: [", "{kind: CustomResourceDefinition, spec: {group: 1}}"} {
		_, err := manifest.ReadCRDs(folderOf(t, map[string]string{"bad.yaml": content}))
		if err == nil || !strings.Contains(err.Error(), "bad.yaml") {
			t.Errorf("%q gave %v", content, err)
		}
	}
}
