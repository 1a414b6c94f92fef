// Package scratch makes a run's temporary folders, and removes those of runs that were killed.
package scratch

import (
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	prefix = "ctrlgen-scratch-"
	// abandonedAfter is far longer than any run, also one that downloads all its modules.
	abandonedAfter = 24 * time.Hour
)

// Dir makes an empty folder, which the caller removes.
func Dir() (string, error) { return os.MkdirTemp("", prefix) }

// RemoveAbandoned removes the folders that are too old to belong to a live run. What it cannot remove stays.
func RemoveAbandoned() {
	entries, _ := os.ReadDir(os.TempDir())
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), prefix) {
			continue
		}
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > abandonedAfter {
			_ = os.RemoveAll(filepath.Join(os.TempDir(), entry.Name()))
		}
	}
}
