package project

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/ctrlgen/ctrlgen/generator/internal/config"
)

// scan lists the project's files, and reads its manifests.
func (p *Project) scan() error {
	return p.Walk(".", func(rel string) error {
		p.Files = append(p.Files, rel)
		isYAML := path.Ext(rel) == ".yaml" || path.Ext(rel) == ".yml"
		if !isYAML || !Within(rel, ConfigDir) && !Within(rel, p.Layout.CRD) && !Within(rel, p.Layout.RBAC) {
			return nil
		}
		content, err := os.ReadFile(p.Abs(rel))
		if errors.Is(err, fs.ErrNotExist) {
			return nil // a dangling link
		}
		p.Manifests = append(p.Manifests, readManifest(rel, content))
		return err
	})
}

// Walk visits the files below a folder that may be absent. Like the go command it skips hidden folders,
// vendor and testdata, and it leaves nested projects alone. All paths are relative to the root.
func (p *Project) Walk(dir string, visit func(rel string) error) error {
	if !isDir(p.Abs(dir)) {
		return nil
	}
	return fs.WalkDir(os.DirFS(p.Abs(dir)), ".", func(name string, entry fs.DirEntry, err error) error {
		if name == "." || err != nil && !errors.Is(err, fs.ErrPermission) {
			return err
		}
		rel, base := path.Join(dir, name), entry.Name()
		hidden := base[0] == '.' || base[0] == '_'
		if !entry.IsDir() {
			if hidden || entry.Type()&fs.ModeSymlink != 0 && isDir(p.Abs(rel)) {
				return nil
			}
			return visit(rel)
		}
		foreign := base == "vendor" || base == "testdata" || base == "node_modules"
		if err != nil || hidden || foreign || holds(p.Abs(rel), config.FileName, "go.mod") {
			return filepath.SkipDir
		}
		return nil
	})
}

func isDir(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}
