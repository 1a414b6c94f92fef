package dev

import (
	"context"
	"crypto/sha256"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ctrlgen/ctrlgen/internal/shared/manifest"
)

// pollInterval is also how long files must rest before a change counts, so that a save of several is one change.
const pollInterval = 150 * time.Millisecond

// watcher notices saved files by polling. Unlike the system's notifications, that works in containers' mounts and on
// network drives, has no limit on folders, and misses nothing while a build runs.
type watcher struct {
	roots []string
	seen  map[string]stamp
}

// stamp changes when a file does.
type stamp struct{ size, modified int64 }

func newWatcher(root string) *watcher {
	w := &watcher{roots: []string{root}}
	w.seen = scan(w.roots)
	return w
}

// include also watches files and folders that lie outside the project.
func (w *watcher) include(names []string) {
	for _, name := range names {
		covers := func(root string) bool {
			return name == root || strings.HasPrefix(name, root+string(filepath.Separator))
		}
		if !slices.ContainsFunc(w.roots, covers) {
			w.roots = append(w.roots, name)
			maps.Copy(w.seen, scan([]string{name}))
		}
	}
}

// accept takes note of a change that the loop has made itself.
func (w *watcher) accept(name string) {
	delete(w.seen, name)
	if slices.ContainsFunc(w.roots, func(root string) bool { return strings.HasPrefix(name, root) }) && isSource(name) {
		maps.Copy(w.seen, scan([]string{name}))
	}
}

// wait returns the files that were changed, made or removed since it last returned, or nil once ctx ends.
func (w *watcher) wait(ctx context.Context) []string {
	var previous map[string]stamp
	for {
		start := time.Now()
		current := scan(w.roots)
		if maps.Equal(current, previous) && !maps.Equal(current, w.seen) {
			changed := differences(w.seen, current)
			w.seen = current
			return changed
		}
		previous = current
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(max(pollInterval, 10*time.Since(start))): // a huge project is polled less often
		}
	}
}

func differences(a, b map[string]stamp) []string {
	names := slices.Concat(slices.Collect(maps.Keys(a)), slices.Collect(maps.Keys(b)))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return a[name] == b[name] })
}

// scan stamps the source files below the roots. A root that is a file counts whatever its name.
func scan(roots []string) map[string]stamp {
	stamps := map[string]stamp{}
	for _, root := range roots {
		_ = filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil: // it has just gone, or cannot be read
			case name != root && entry.IsDir() && isIgnored(entry.Name()):
				return fs.SkipDir
			case !entry.IsDir() && (name == root || isSource(name)):
				if info, err := os.Stat(name); err == nil {
					stamps[name] = stamp{info.Size(), info.ModTime().UnixNano()}
				}
			}
			return nil
		})
	}
	return stamps
}

func isIgnored(base string) bool {
	return base[0] == '.' || base[0] == '_' || base == "testdata" || base == "node_modules"
}

func isSource(name string) bool {
	base := filepath.Base(name)
	if isIgnored(base) || strings.HasSuffix(base, "_test.go") {
		return false
	}
	others := []string{".go", ".mod", ".sum", ".work", ".tmpl"}
	return manifest.HasExtension(base) || slices.Contains(others, filepath.Ext(base))
}

// digest identifies the content of some files.
type digest [sha256.Size]byte

// digestOf reads files, and the source files in folders.
func digestOf(roots ...string) (digest, error) {
	hash := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(scan(roots))) {
		file, err := os.Open(name)
		if err != nil {
			return digest{}, err
		}
		_, err = io.Copy(hash, file)
		file.Close()
		if err != nil {
			return digest{}, err
		}
	}
	return digest(hash.Sum(nil)), nil
}
