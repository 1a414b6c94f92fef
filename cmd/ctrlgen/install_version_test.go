package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ctrlgen/ctrlgen/internal/release"
)

// TestInstallingByVersion makes a new commit each time, of which the build cache knows nothing.
func TestInstallingByVersion(t *testing.T) {
	t.Parallel()
	home, commit := install(t)
	home.forgetDownloads(commit)
	home.with("GOBIN="+home.path("fetched")).run("go", "install", release.Module+"/cmd/ctrlgen@"+commit)
	built, fetched := home.path("built/ctrlgen"), home.path("fetched/ctrlgen")

	t.Run("in a new module", func(t *testing.T) {
		c := home.with("GOPRIVATE=") // the module cache has ctrlgen now, and the binary knows its checksum
		c.t = t
		c.expect(c.run(fetched, "version"), `ctrlgen v0.0.0-\d+-`+commit[:12]+`.*\ninstalled by version`)

		shop := checkNewProject(c.in("second way"), fetched)
		checkPinned(shop, commit)
		checkAdding(shop, fetched)
		checkPinned(checkExistingModule(c.in("second way/existing"), fetched), commit)

		// Another ctrlgen leaves the pin alone.
		before := shop.files()
		shop.run(built, "generate")
		checkSame(shop, before)
	})

	t.Run("in an older module", func(t *testing.T) {
		c := home.with("GOPRIVATE=")
		c.t = t
		checkOlderModule(c.in("older"), fetched, commit)
	})

	t.Run("from a copy to a version", func(t *testing.T) {
		c := home
		c.t = t
		c.run(built, "init", "example.com/moving", "moving", "--kind", "Widget", "--group", "shop.example.com")
		c = c.in("moving")
		c.run("go", "mod", "edit", "-dropreplace="+release.Module, "-droprequire="+release.Module)
		c.run("go", "get", "-tool", release.Module+"/cmd/ctrlgen@"+commit)
		c.run("go", "tool", "ctrlgen", "generate")
		c.run("go", "mod", "tidy")
		checkPinned(c, commit)

		// An upgrade.
		origin := c.in("../origin")
		origin.write("NOTE", "a later commit\n")
		later := origin.commit()
		origin.forgetDownloads(later)
		c.run("go", "get", "-tool", release.Module+"/cmd/ctrlgen@"+later)
		checkPinned(c, later)
		c.expect(c.run(fetched, "generate"), `warning: this is ctrlgen \S+`+commit[:12]+`, but the module uses the runtime of \S+`+later[:12])
		checkPinned(c, later)

		// An image build has no access to ctrlgen's repository, and no module cache.
		c.run("go", "mod", "vendor")
		c.with("GOPROXY=off", "GOMODCACHE="+t.TempDir()).run("go", "list", "-deps", "./cmd/manager", "tool")
	})
}

// forgetDownloads removes from the module cache, after the test, the versions of ctrlgen that name a commit.
func (c terminal) forgetDownloads(commit string) {
	cache := strings.TrimSpace(c.run("go", "env", "GOMODCACHE"))
	c.t.Cleanup(func() {
		unpacked, _ := filepath.Glob(filepath.Join(cache, release.Module+"@*-"+commit[:12]))
		archives, _ := filepath.Glob(filepath.Join(cache, "cache", "download", release.Module, "@v", "*-"+commit[:12]+".*"))
		for _, name := range slices.Concat(unpacked, archives) {
			err := filepath.WalkDir(name, func(name string, _ fs.DirEntry, err error) error { return errors.Join(err, os.Chmod(name, 0o700)) })
			c.check(errors.Join(err, os.RemoveAll(name)))
		}
	})
}

// checkOlderModule gives a controller to a module whose versions ctrlgen's own would raise.
func checkOlderModule(c terminal, ctrlgen, commit string) {
	c.write("go.mod", "module example.com/shop\n\ngo 1.24.0\n\nrequire k8s.io/client-go v0.34.0\n")
	c.unpack("widget")
	c.expect(c.run(ctrlgen, "add", "controller", "Widget"), `created tools/ctrlgen/go.mod(?s:.*)go -C tools/ctrlgen tool -n ctrlgen`)
	c.expect(c.read("go.mod"), `(?s)\ngo 1.24.0\n.*k8s.io/client-go v0.34.0\n.*=> ./third_party/ctrlgen\n`)

	pinned := strings.TrimSpace(c.in("tools/ctrlgen").run("go", "tool", "-n", "ctrlgen"))
	c.expect(c.run(pinned, "version"), `ctrlgen v0.0.0-\d+-`+commit[:12]+`.*\ninstalled by version`)
	c.run(pinned, "generate", "--check", "--strict")

	c.edit("tools/ctrlgen/go.mod", commit[:12], "0123456789ab")
	c.expect(c.run(ctrlgen, "generate"), `warning: this is ctrlgen \S+`+commit[:12]+`, but the project pins \S+0123456789ab`)
}

func checkPinned(c terminal, commit string) {
	c.t.Helper()
	gomod := c.read("go.mod")
	c.expect(gomod, `(?m)^tool github.com/ctrlgen/ctrlgen/cmd/ctrlgen$`)
	c.expect(gomod, `github.com/ctrlgen/ctrlgen v0.0.0-\d+-`+commit[:12])
	if _, err := os.Stat(c.path("third_party")); err == nil || strings.Contains(gomod, "replace") {
		c.t.Errorf("a module that pins ctrlgen has a replace line, or a copy of the runtime:\n%s", gomod)
	}
}
