package testcluster

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

var installing sync.Mutex

// Tool returns the path of a program from conda-forge, which micromamba installs into the user's cache on first use.
// spec is like "kubernetes-helm=3".
func Tool(t testing.TB, spec, name string) string {
	t.Helper()
	cache, err := os.UserCacheDir()
	if err != nil {
		t.Fatal(err)
	}
	dir := filepath.Join(cache, "ctrlgen", "tools", strings.ReplaceAll(spec, "=", "-"))
	program := filepath.Join(dir, "bin", name)

	installing.Lock()
	defer installing.Unlock()
	if _, err := os.Stat(program); err == nil {
		return program
	}
	install := exec.Command("micromamba", "create", "--yes", "--quiet", "--prefix", dir, "--override-channels", "--channel", "conda-forge", spec)
	if out, err := install.CombinedOutput(); err != nil {
		t.Fatalf("installing %s: %v\n%s\ninstall micromamba, or put that program at %s", spec, err, out, program)
	}
	return program
}
