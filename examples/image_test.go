//go:build linux

package examples

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/ctrlgen/ctrlgen/examples/internal/exampletest"
	"github.com/ctrlgen/ctrlgen/generator"
	"github.com/ctrlgen/ctrlgen/internal/testpod"
)

const zoneProgram = `package main

import "time"

func main() {
	if _, err := time.LoadLocation("Europe/Paris"); err != nil {
		panic(err)
	}
}
`

func TestTheImageHasTimeZones(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.addKind("Widget")
	p.generate(generator.Options{})
	p.write("cmd/manager/main.go", zoneProgram)
	dockerfile, err := os.ReadFile(filepath.Join(p.dir, "Dockerfile"))
	exampletest.Must(t, err)
	command := regexp.MustCompile(`CGO_ENABLED=.*`).FindString(string(dockerfile))

	build := exec.Command("sh", "-c", strings.Replace(command, "-o /manager", "-o manager", 1))
	build.Dir = p.dir
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", command, err, out)
	}
	if out, err := testpod.Isolated(t, filepath.Join(p.dir, "manager"), nil).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}
