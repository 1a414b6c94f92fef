package dev

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestWatcherSeesOnlyTheUsersSource(t *testing.T) {
	root, outside := t.TempDir(), filepath.Join(t.TempDir(), "their.crd")
	synctest.Test(t, func(t *testing.T) {
		saves := 0
		save := func(name string) string {
			if !filepath.IsAbs(name) {
				name = filepath.Join(root, name)
			}
			saves++
			if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o777), os.WriteFile(name, make([]byte, saves), 0o666)); err != nil {
				t.Fatal(err)
			}
			return name
		}
		first := save("main.go")
		save(outside)
		w := newWatcher(root)
		w.include([]string{outside, filepath.Join(root, "config")})
		expect := func(after string, want ...string) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			if got := w.wait(ctx); !slices.Equal(got, want) {
				t.Errorf("after %s, the changes are %q, want %q", after, got, want)
			}
		}

		for _, name := range []string{"main_test.go", "dev.log", ".#main.go", ".git/a.go", "testdata/a.yaml"} {
			save(name)
		}
		expect("files that no build reads")
		w.accept(save("zz_generated.go"))
		w.accept(save("Dockerfile"))
		expect("the loop's own writes")
		expect("a save in a new folder, and of go.mod", save("a/b/c.go"), save("go.mod"))
		expect("a save of an input outside the project", save(outside))
		if err := os.Remove(first); err != nil {
			t.Fatal(err)
		}
		expect("a removal", first)
		expect("nothing")
	})
}
