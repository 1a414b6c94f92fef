package roundtrip

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// ModulePath is that of the modules that NewModule makes.
const ModulePath = "example.com/roundtrip"

// NewModule makes an empty module in dir. It must be called from within ctrlgen's own module, whose requirements it
// copies, so that the build cache is shared and nothing is downloaded.
func NewModule(ctx context.Context, dir string) error {
	output, err := exec.CommandContext(ctx, "go", "env", "GOMOD").Output()
	if err != nil {
		return fmt.Errorf("go env GOMOD: %w", err)
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	for _, name := range []string{"go.mod", "go.sum"} {
		content, err := os.ReadFile(filepath.Join(filepath.Dir(strings.TrimSpace(string(output))), name))
		if err != nil {
			return err
		}
		renamed := strings.Replace(string(content), "module github.com/ctrlgen/ctrlgen", "module "+ModulePath, 1)
		if err := os.WriteFile(filepath.Join(dir, name), []byte(renamed), 0o666); err != nil {
			return err
		}
	}
	return nil
}

// build compiles a program of one file in the module.
func build(ctx context.Context, dir, name, source string) error {
	if err := os.MkdirAll(filepath.Join(dir, name), 0o777); err != nil {
		return err
	}
	source = strings.ReplaceAll(source, "PROJECT", ModulePath)
	if err := os.WriteFile(filepath.Join(dir, name, "main.go"), []byte(source), 0o666); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, "go", "build", "-ldflags=-s -w", "-o", "bin/", "./"+name)
	cmd.Dir = dir
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("go build ./%s: %w\n%s", name, err, output)
	}
	return nil
}

// run gives JSON to a program that build has made, and decodes its answer.
func run(ctx context.Context, dir, name string, input, answer any) error {
	data, err := json.Marshal(input)
	if err != nil {
		return err
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, filepath.Join(dir, "bin", name))
	cmd.Stdin, cmd.Stderr = bytes.NewReader(data), &stderr
	output, err := cmd.Output()
	if err != nil {
		return fmt.Errorf("%s: %w\n%s", name, err, &stderr)
	}
	return utiljson.Unmarshal(output, answer)
}
