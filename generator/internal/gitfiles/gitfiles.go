// Package gitfiles reads files as they are at a commit.
package gitfiles

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Commit is a commit of the repository that holds a folder.
type Commit struct {
	dir, hash string
	// prefix is the folder's path in the repository.
	prefix string
}

// Open finds the commit that a ref names.
func Open(ctx context.Context, dir, ref string) (Commit, error) {
	hash, err := git(ctx, dir, "rev-parse", "--verify", "--end-of-options", ref+"^{commit}")
	if err != nil {
		return Commit{}, err
	}
	prefix, err := git(ctx, dir, "rev-parse", "--show-prefix")
	return Commit{dir: dir, hash: string(bytes.TrimSpace(hash)), prefix: strings.TrimSuffix(string(prefix), "\n")}, err
}

// Find returns the files at or below some paths that hold a text. All paths start at the folder, and have forward slashes.
// A path outside the repository has no files.
func (c Commit) Find(ctx context.Context, text string, paths ...string) ([]string, error) {
	paths = slices.DeleteFunc(slices.Clone(paths), c.isOutside)
	if len(paths) == 0 {
		return nil, nil
	}
	args := []string{
		"grep", "--no-color", "--no-full-name", "--no-recurse-submodules", "--files-with-matches", "--null", "--fixed-strings",
		"-e", text, c.hash, "--",
	}
	out, err := git(ctx, c.dir, append(args, paths...)...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		return nil, nil // no file holds it
	}
	var names []string
	for name := range strings.FieldsFuncSeq(string(out), func(r rune) bool { return r == 0 }) {
		names = append(names, strings.TrimPrefix(name, c.hash+":"))
	}
	return names, err
}

func (c Commit) isOutside(name string) bool {
	return filepath.IsAbs(name) || !filepath.IsLocal(path.Join(c.prefix, name))
}

// Read returns the content of a file.
func (c Commit) Read(ctx context.Context, name string) ([]byte, error) {
	return git(ctx, c.dir, "cat-file", "blob", c.hash+":./"+filepath.ToSlash(name))
}

// git's error is an [*exec.ExitError] only if git has said nothing.
func git(ctx context.Context, dir string, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, "git", append([]string{"--literal-pathspecs"}, args...)...)
	cmd.Dir = dir
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		reason, _, _ := strings.Cut(string(exit.Stderr), "\n")
		return nil, fmt.Errorf("git says: %s", strings.TrimPrefix(reason, "fatal: "))
	}
	return out, err
}
