package scaffold

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
)

// CheckFolder reports a folder that a new project cannot move into. It may hold what a new repository does, hidden
// files and a licence, and the CRDs that the project starts from.
func CheckFolder(dir, modulePath string, crdPaths []string, diags *diag.List) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return
	}
	free := freeName(diags.Dir, baseName(modulePath))
	remedy := "name a new folder after the module path, as in `ctrlgen init " + modulePath + " " + free + " ...`"
	if err != nil {
		diags.Errorf(diag.Position{}, "cannot make a project in %s: %v", dir, errors.Unwrap(err)).Fix("%s", remedy)
		return
	}
	var occupants []string
	for _, entry := range entries {
		name := filepath.Join(dir, entry.Name())
		isInput := func(crd string) bool {
			return crd == name || strings.HasPrefix(crd, name+string(filepath.Separator)) && entry.Name() != "config"
		}
		if entry.Name()[0] != '.' && !strings.HasPrefix(entry.Name(), "LICEN") && !slices.ContainsFunc(crdPaths, isInput) {
			occupants = append(occupants, entry.Name())
		}
	}
	switch {
	case slices.Contains(occupants, "go.mod"):
		diags.Errorf(diag.Position{}, "%s already holds a Go module", dir).
			Fix("extend it with `ctrlgen add api KIND --group GROUP` and `ctrlgen add controller KIND`,\nor %s", remedy)
	case len(occupants) > 0:
		diags.Errorf(diag.Position{}, "the folder %s is not empty: it holds %s", dir, occupants[0]).Fix("empty it, or %s", remedy)
	}
}

func freeName(dir, name string) string {
	for {
		if _, err := os.Lstat(filepath.Join(dir, name)); err != nil {
			return name
		}
		name += "-new"
	}
}

// WorkspaceAbove returns the go.work file that a module in dir would fall under, or "".
func WorkspaceAbove(dir string) string {
	for ; ; dir = filepath.Dir(dir) {
		if name := filepath.Join(dir, "go.work"); isFile(name) {
			return name
		}
		if dir == filepath.Dir(dir) {
			return ""
		}
	}
}

func isFile(name string) bool {
	info, err := os.Stat(name)
	return err == nil && !info.IsDir()
}
