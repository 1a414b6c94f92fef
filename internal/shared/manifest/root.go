package manifest

import (
	"os"
	"path/filepath"
)

// ProjectRoot returns the nearest folder with a ctrlgen.yaml or a go.mod, from the absolute path dir upward.
// It reports false if there is none.
func ProjectRoot(dir string) (root string, ok bool) {
	for {
		if isFile(filepath.Join(dir, "ctrlgen.yaml")) || isFile(filepath.Join(dir, "go.mod")) {
			return dir, true
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return "", false
		}
		dir = parent
	}
}

func isFile(name string) bool {
	info, err := os.Stat(name)
	return err == nil && !info.IsDir()
}
