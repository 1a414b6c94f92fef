package gomod

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/scratch"
)

// resolve returns the imports and all that they import, or why one of them cannot be built. It lists a package that
// exists only in an overlay, because the go command asks more of go.mod for what the module itself imports.
func (m *Module) resolve(
	ctx context.Context, env, args, imports []string, files map[string][]byte,
) (map[string]bool, error) {
	temp, err := scratch.Dir()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(temp)
	const importer = "./ctrlgen-imports"
	content := []byte("package imports\n")
	for _, path := range imports {
		if !strings.Contains(path, "...") {
			content = fmt.Appendf(content, "import _ %q\n", path)
		}
	}
	overlaid := map[string][]byte{filepath.Join(m.Dir, importer, "imports.go"): content}
	maps.Copy(overlaid, files)
	overlay, err := writeOverlay(temp, overlaid)
	if err != nil {
		return nil, err
	}
	list := []string{"list", "-e", "-deps", "-buildvcs=false", "-pgo=off", "-json=ImportPath,Error", "-overlay=" + overlay}
	out, err := m.run(ctx, env, slices.Concat(list, args, []string{importer})...)
	if err != nil {
		return nil, err
	}
	resolved := map[string]bool{}
	for stream := json.NewDecoder(bytes.NewReader(out)); stream.More(); {
		var pkg struct {
			ImportPath string
			Error      *struct{ Err string }
		}
		if err := stream.Decode(&pkg); err != nil {
			return nil, err
		}
		if pkg.Error != nil {
			return nil, errors.New(pkg.Error.Err)
		}
		resolved[pkg.ImportPath] = true
	}
	return resolved, nil
}

// writeOverlay stores files in dir, and returns the value of the go command's -overlay flag. Nil hides a file.
func writeOverlay(dir string, files map[string][]byte) (string, error) {
	replace := map[string]string{}
	for name, content := range files {
		if content == nil {
			replace[name] = ""
			continue
		}
		replace[name] = filepath.Join(dir, strconv.Itoa(len(replace))+filepath.Ext(name))
		if err := os.WriteFile(replace[name], content, 0o600); err != nil {
			return "", err
		}
	}
	index, err := json.Marshal(map[string]map[string]string{"Replace": replace})
	name := filepath.Join(dir, "overlay.json")
	return name, errors.Join(err, os.WriteFile(name, index, 0o600))
}

// progressLines match what the go command prints on its way, before any error.
var progressLines = regexp.MustCompile(`(?m)^go: (downloading|finding) .*\n`)

func (m *Module) run(ctx context.Context, env []string, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir = m.Dir
	cmd.Env = slices.Concat([]string{fewCollections}, cmd.Environ(), m.vars, env)
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		return nil, errors.New(string(bytes.TrimSpace(progressLines.ReplaceAll(exit.Stderr, nil))))
	} else if err != nil {
		return nil, fmt.Errorf("cannot run the go command, which ctrlgen needs on PATH: %w", err)
	}
	return out, nil
}
