package config_test

import (
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/ctrlgen/ctrlgen/internal/shared/config"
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

func TestProjectRootIsTheNearest(t *testing.T) {
	dir := folderOf(t, map[string]string{"go.mod": "", "a/ctrlgen.yaml": "", "a/b/go.mod/is-a-folder": "", "c/d": ""})
	for start, want := range map[string]string{"a/b": "a", "a": "a", "c": "."} {
		got, ok := config.ProjectRoot(filepath.Join(dir, start))
		if !ok || got != filepath.Join(dir, want) {
			t.Errorf("from %s: got %q, want %s", start, got, want)
		}
	}
}

func TestAListedModuleBelongsToTheProjectAbove(t *testing.T) {
	dir := folderOf(t, map[string]string{
		"go.mod": "", "ctrlgen.yaml": "modules: [./pkg/api/, own]\nskip: [crd]\n",
		"pkg/api/go.mod": "", "tools/go.mod": "", "own/go.mod": "", "own/ctrlgen.yaml": "",
	})
	for start, want := range map[string]string{"pkg/api": ".", "pkg/api/v1": ".", "tools": "tools", "own": "own"} {
		got, ok := config.ProjectRoot(filepath.Join(dir, start))
		if !ok || got != filepath.Join(dir, want) {
			t.Errorf("from %s: got %q, want %s", start, got, want)
		}
	}
}
