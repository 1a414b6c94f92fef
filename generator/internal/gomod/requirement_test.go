package gomod

import (
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/mod/modfile"
)

const requiringAPI = "module example.com/shop\nrequire k8s.io/api v0.34.1\n"

// inWorkspace returns a module that requires k8s.io/api. The arguments are further lines for its go.mod, a neighbour's and go.work.
func inWorkspace(t *testing.T, own, neighbour, work string) (*Module, *modfile.File) {
	t.Helper()
	dir := t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, "other"), 0o777); err != nil {
		t.Fatal(err)
	}
	for name, content := range map[string]string{
		"go.mod":       requiringAPI + own,
		"other/go.mod": "module example.com/other\n" + neighbour,
		"go.work":      "use .\nuse ./other\n" + work,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	m := &Module{Dir: dir, ModFile: filepath.Join(dir, "go.mod"), Work: filepath.Join(dir, "go.work")}
	m.workReplaces = readWorkspaceReplaces(m.Work)
	file, err := m.File()
	if err != nil {
		t.Fatal(err)
	}
	return m, file
}

func TestReplaceLinesCountAsForTheGoCommand(t *testing.T) {
	const (
		exact    = "replace k8s.io/api v0.34.1 => k8s.io/api v0.35.0\n"
		wildcard = "replace k8s.io/api => k8s.io/api v0.36.0\n"
		unused   = "replace k8s.io/api v0.34.0 => k8s.io/api v0.37.0\n"
	)
	for _, c := range []struct{ own, neighbour, work, version, file string }{
		{unused, "", "", "v0.34.1", "go.mod"},
		{exact + wildcard, "", "", "v0.35.0", "go.mod"},
		{wildcard + exact, "", "", "v0.35.0", "go.mod"},
		{exact, "", wildcard, "v0.36.0", "go.work"},
		{"", wildcard, "", "v0.36.0", "other/go.mod"},
	} {
		m, file := inWorkspace(t, c.own, c.neighbour, c.work)
		got, _ := m.requirementOf(file, "k8s.io/api")
		if got.version != c.version || got.pos.Filename != filepath.Join(m.Dir, c.file) {
			t.Errorf("%+v: got %s from %s", c, got.version, got.pos.Filename)
		}
	}
}

func TestARaiseMustNotDropAFork(t *testing.T) {
	for line, refused := range map[string]bool{
		"replace k8s.io/api v0.34.1 => example.com/fork v0.1.0\n": true,
		"replace k8s.io/api => example.com/fork v0.1.0\n":         false,
	} {
		m, before := inWorkspace(t, line, "", "")
		after, err := modfile.Parse("go.mod", []byte("module example.com/shop\nrequire k8s.io/api v0.34.2\n"+line), nil)
		if err != nil {
			t.Fatal(err)
		}
		if raises := m.raises(before, after); (len(raises) > 0) != refused {
			t.Errorf("with %q the raises are %+v", line, raises)
		}
	}
}
