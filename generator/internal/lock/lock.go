// Package lock lets one run at a time write to a project, and tells a run whether another has written.
//
// The lock is a file outside the project, locked through the operating system, so it ends with the process that holds
// it. The file's content is the project's revision.
package lock

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/rogpeppe/go-internal/lockedfile"
)

// Revision changes each time that a run writes to a project.
type Revision string

// Lock is the right to write to a project.
type Lock struct {
	// Revision is what the last run that wrote has left.
	Revision Revision

	file *lockedfile.File
}

// Acquire waits for the lock of the project that holds dir, which is absolute and need not exist yet.
func Acquire(dir string) (*Lock, error) {
	file, err := open(fmt.Sprintf("%.16x", sha256.Sum256([]byte(scope(dir)))))
	if err != nil {
		return nil, fmt.Errorf("cannot lock the project; make the user cache or the temporary folder writable: %w", err)
	}
	revision, err := io.ReadAll(file)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &Lock{Revision: Revision(revision), file: file}, nil
}

// Advance gives the project a new revision. It comes before the first write, so that a killed run counts too.
func (l *Lock) Advance() error {
	_, err := l.file.WriteAt([]byte(rand.Text()), 0)
	return err
}

// Release lets the next run in.
func (l *Lock) Release() {
	_ = l.file.Close() // the descriptor goes even if this fails, and the lock with it
}

// Current waits until no run is writing to the project that holds dir, and returns its revision.
func Current(ctx context.Context, dir string) (Revision, error) {
	var revision Revision
	done := make(chan error, 1)
	go func() { // a wait for a file lock cannot be interrupted, so it is left behind
		l, err := Acquire(dir)
		if err == nil {
			revision = l.Revision
			l.Release()
		}
		done <- err
	}()
	select {
	case err := <-done:
		return revision, err
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

// open locks the named file in the user's cache. A build container may have no home that it can write to, and there the
// temporary folder serves.
func open(name string) (*lockedfile.File, error) {
	if cache, err := os.UserCacheDir(); err == nil {
		if file, err := openIn(filepath.Join(cache, "ctrlgen", "locks"), name); err == nil {
			return file, nil
		}
	}
	return openIn(filepath.Join(os.TempDir(), fmt.Sprintf("ctrlgen.locks.%d", os.Getuid())), name)
}

func openIn(dir, name string) (*lockedfile.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	return lockedfile.Edit(filepath.Join(dir, name))
}

// scope returns the outermost module or workspace around dir, or else dir. Projects in one module share its go.mod, and
// the modules of a workspace share a copy of the runtime, so they share a lock.
func scope(dir string) string {
	outermost := resolveLinks(dir)
	for dir := outermost; ; dir = filepath.Dir(dir) {
		for _, name := range []string{"go.mod", "go.work"} {
			if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
				outermost = dir
			}
		}
		if dir == filepath.Dir(dir) {
			return outermost
		}
	}
}

// resolveLinks follows the symbolic links in the part of a path that exists.
func resolveLinks(name string) string {
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		return resolved
	}
	parent := filepath.Dir(name)
	if parent == name {
		return name
	}
	return filepath.Join(resolveLinks(parent), filepath.Base(name))
}
