package main

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"
)

// terminal runs programs as a user would, in one folder and with an environment of its own.
type terminal struct {
	t   *testing.T
	dir string
	env []string
}

// newTerminal starts in an empty folder, with the test's own ctrlgen on PATH.
func newTerminal(t *testing.T) terminal {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return terminal{t: t, dir: dir, env: slices.Concat(os.Environ(), goEnvironment(t), []string{"GOWORK="})}
}

func (c terminal) in(dir string) terminal {
	c.dir = c.path(dir)
	c.check(os.MkdirAll(c.dir, 0o777))
	return c
}

func (c terminal) with(vars ...string) terminal {
	c.env = slices.Concat(c.env, vars)
	return c
}

func (c terminal) path(name string) string { return filepath.Join(c.dir, name) }

func (c terminal) check(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c terminal) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = c.dir, c.env
	return cmd
}

// run returns all that a program prints. It must succeed.
func (c terminal) run(program string, args ...string) string {
	c.t.Helper()
	out, err := c.command(program, args...).CombinedOutput()
	if err != nil {
		c.t.Fatalf("%s %s: %v\n%s", program, strings.Join(args, " "), err, out)
	}
	return string(out)
}

func (c terminal) read(name string) string {
	c.t.Helper()
	content, err := os.ReadFile(c.path(name))
	c.check(err)
	return string(content)
}

func (c terminal) write(name, content string) {
	c.t.Helper()
	c.check(errors.Join(os.MkdirAll(filepath.Dir(c.path(name)), 0o777), os.WriteFile(c.path(name), []byte(content), 0o666)))
}

// unpack writes the files of testdata/fixtures/NAME.txtar.
func (c terminal) unpack(name string) {
	c.t.Helper()
	archive, err := txtar.ParseFile(filepath.Join("../../testdata/fixtures", name+".txtar"))
	c.check(err)
	for _, file := range archive.Files {
		c.write(file.Name, string(file.Data))
	}
}

func (c terminal) edit(name, old, replacement string) {
	c.t.Helper()
	c.expect(c.read(name), regexp.QuoteMeta(old))
	c.write(name, strings.Replace(c.read(name), old, replacement, 1))
}

func (c terminal) expect(text, pattern string) {
	c.t.Helper()
	if !regexp.MustCompile(pattern).MatchString(text) {
		c.t.Fatalf("nothing matches %s in:\n%s", pattern, text)
	}
}

// files returns the content of every file below the folder, but for those in the named subfolders.
func (c terminal) files(skipped ...string) map[string]string {
	files := map[string]string{}
	c.check(fs.WalkDir(os.DirFS(c.dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && slices.Contains(skipped, name) {
			return fs.SkipDir
		}
		if err == nil && entry.Type().IsRegular() && !slices.Contains(skipped, name) {
			files[name] = c.read(name)
		}
		return err
	}))
	return files
}
