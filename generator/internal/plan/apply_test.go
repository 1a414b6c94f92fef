package plan

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
)

func TestAFailedApplyTakesEverythingBack(t *testing.T) {
	root := t.TempDir()
	before := fstest.MapFS{"edited": {Data: []byte("old")}, "removed": {Data: []byte("old")}, "z": {Data: []byte("in the way")}}
	if err := os.CopyFS(root, before); err != nil {
		t.Fatal(err)
	}
	err := Apply(root, []Change{
		{Path: "a/b/created", New: []byte("new")},
		{Path: "edited", Old: []byte("old"), New: []byte("new")},
		{Path: "removed", Old: []byte("old")},
		{Path: "z/blocked", New: []byte("new")},
	})
	if err == nil {
		t.Fatal("a file was written below another")
	}
	if diff := cmp.Diff(contents(t, before), contents(t, os.DirFS(root))); diff != "" {
		t.Error(diff)
	}
}

func TestApplyWritesThroughALinkAndKeepsTheMode(t *testing.T) {
	root := t.TempDir()
	target := filepath.Join(root, "target")
	if err := os.WriteFile(target, []byte("old"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink("target", filepath.Join(root, "link")); err != nil {
		t.Fatal(err)
	}
	if err := Apply(root, []Change{{Path: "link", Old: []byte("old"), New: []byte("new")}}); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(map[string]string{".": "", "link": "new", "target": "new"}, contents(t, os.DirFS(root))); diff != "" {
		t.Error(diff)
	}
	if info, err := os.Stat(target); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("got %v, %v; want mode 0600", info, err)
	}
}

func contents(t *testing.T, fsys fs.FS) map[string]string {
	t.Helper()
	all := map[string]string{}
	err := fs.WalkDir(fsys, ".", func(name string, _ fs.DirEntry, err error) error {
		content, _ := fs.ReadFile(fsys, name) // a folder has none
		all[name] = string(content)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return all
}

func TestLeftoversAboveTheRootGoToo(t *testing.T) {
	module := t.TempDir()
	files := fstest.MapFS{"go.mod": {Data: []byte("old")}, ".ctrlgen-7": {}, "project/ctrlgen.yaml": {}}
	if err := os.CopyFS(module, files); err != nil {
		t.Fatal(err)
	}
	changes := []Change{{Path: "../go.mod", Old: []byte("old"), New: []byte("new")}}
	if err := RemoveLeftovers(filepath.Join(module, "project"), changes); err != nil {
		t.Fatal(err)
	}
	delete(files, ".ctrlgen-7")
	if diff := cmp.Diff(contents(t, files), contents(t, os.DirFS(module))); diff != "" {
		t.Error(diff)
	}
}
