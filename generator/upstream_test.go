package generator_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/ctrlgen/ctrlgen/generator"
	"github.com/ctrlgen/ctrlgen/internal/reference"
)

func TestClientsAreUpstreamsByteForByte(t *testing.T) {
	bin := t.TempDir()
	mustRun(t, ".", "go", slices.Concat([]string{"build", "-o", bin}, reference.Tools())...)
	packages := []string{
		"example.com/shop/api/v1", "example.com/shop/apis/shop/v1", "example.com/shop/apis/shop/v1beta1",
		"example.com/shop/apis/toys.example.com/v2", "k8s.io/api/autoscaling/v1", "k8s.io/api/core/v1",
	}
	upstream, ours := newModule(t, "every_client_tag"), newModule(t, "every_client_tag")
	for _, command := range reference.Commands("example.com/shop", packages) {
		mustRun(t, upstream, filepath.Join(bin, command[0]), command[1:]...)
	}
	plan, err := generator.Generate(t.Context(), generator.Options{Dir: ours, Inputs: packages})
	if err != nil {
		t.Fatal(err)
	}
	if err := plan.Apply(); err != nil {
		t.Fatal(err)
	}

	want, err := reference.Read(upstream)
	if err != nil {
		t.Fatal(err)
	}
	got, err := reference.Read(ours)
	if err != nil {
		t.Fatal(err)
	}
	if len(want) < 100 {
		t.Fatalf("upstream wrote only %d files", len(want))
	}
	if err := reference.Compare(want, got); err != nil {
		t.Error(err)
	}
	mustRun(t, ours, "go", "build", "./...")
}

// newModule unpacks a fixture into the module example.com/shop, which has this repository's requirements.
func newModule(t *testing.T, fixture string) string {
	t.Helper()
	archive, err := txtar.ParseFile(filepath.Join("..", "testdata", "fixtures", fixture+".txtar"))
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"go.mod", "go.sum"} {
		content, err := os.ReadFile(filepath.Join("..", name))
		if err != nil {
			t.Fatal(err)
		}
		renamed := strings.Replace(string(content), "module github.com/ctrlgen/ctrlgen", "module example.com/shop", 1)
		archive.Files = append(archive.Files, txtar.File{Name: name, Data: []byte(renamed)})
	}
	files, err := txtar.FS(archive)
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	if err := os.CopyFS(dir, files); err != nil {
		t.Fatal(err)
	}
	return dir
}

func mustRun(t *testing.T, dir, name string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
}
