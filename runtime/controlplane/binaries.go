package controlplane

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"

	"github.com/ctrlgen/ctrlgen/runtime/internal/await"
)

const (
	apiServerBinary         = "kube-apiserver"
	etcdBinary              = "etcd"
	controllerManagerBinary = "kube-controller-manager"
	kubectlBinary           = "kubectl"
)

// Kubectl returns the path of a kubectl, found or installed like the servers.
// progress, which may be nil, is told of a download.
func Kubectl(ctx context.Context, progress io.Writer) (string, error) {
	return newFinder(progress).find(ctx, kubectlBinary)
}

// A finder locates binaries, and installs them if it must.
type finder struct {
	release  release
	archives string // the URL under which the official archives are
	progress io.Writer
}

func newFinder(progress io.Writer) *finder {
	if progress == nil {
		progress = io.Discard
	}
	return &finder{release: defaultRelease, archives: officialArchives, progress: progress}
}

func (f *finder) find(ctx context.Context, name string) (string, error) {
	assets := os.Getenv("KUBEBUILDER_ASSETS")
	if path, ok := executableIn(assets, name); ok {
		return path, nil
	}
	if path, err := exec.LookPath(name); err == nil {
		return path, nil
	}
	path, err := f.cached(ctx, name)
	if err != nil && ctx.Err() == nil {
		return "", fmt.Errorf("%s is not in $KUBEBUILDER_ASSETS (%q) or on PATH, and could not be installed:\n%w\n"+
			"install micromamba and try again, or put %s in a folder and set KUBEBUILDER_ASSETS to it",
			name, assets, err, name)
	}
	return path, err
}

func executableIn(dir, name string) (string, bool) {
	if dir == "" {
		return "", false
	}
	path, err := filepath.Abs(filepath.Join(dir, name))
	if err == nil {
		path, err = exec.LookPath(path)
	}
	return path, err == nil
}

// cached returns a binary from the cache, which it fills if needed. Binaries enter
// the cache by rename, so nobody sees half of one. The lock only spares processes
// that start together from each downloading.
func (f *finder) cached(ctx context.Context, name string) (string, error) {
	base, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(base, "ctrlgen", "kubernetes-"+f.release.minor+"-"+platform)
	if path, ok := executableIn(dir, name); ok {
		return path, nil
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	unlock, err := lock(ctx, dir+".lock")
	if err != nil {
		return "", err
	}
	defer unlock()
	if path, ok := executableIn(dir, name); ok {
		return path, nil
	}

	var errs []error
	for _, from := range f.sources(name) {
		err := fill(ctx, dir, from)
		if path, ok := executableIn(dir, name); ok {
			return path, nil
		}
		if ctx.Err() != nil {
			return "", context.Cause(ctx)
		}
		if err == nil {
			err = fmt.Errorf("the download held no %s", name)
		}
		errs = append(errs, err)
	}
	return "", errors.Join(errs...)
}

// lock waits until it holds the lock of a file, which it creates if needed.
func lock(ctx context.Context, name string) (unlock func(), err error) {
	file, err := os.OpenFile(name, os.O_CREATE|os.O_RDWR, 0o644)
	if err != nil {
		return nil, err
	}
	for !tryLock(file) {
		if !await.Receive(ctx, time.After(100*time.Millisecond)) {
			file.Close()
			return nil, context.Cause(ctx)
		}
	}
	return func() { file.Close() }, nil
}

// A source downloads binaries to somewhere under staging, and returns their folder.
type source func(ctx context.Context, staging string) (string, error)

// sources returns where a binary can come from, in the order to try. conda and mamba are often installed for other
// work, and are slow, so they are run only for the one binary that the official archives lack.
func (f *finder) sources(name string) []source {
	_, err := exec.LookPath("micromamba")
	hasMicromamba := err == nil
	switch {
	case hasMicromamba && name == controllerManagerBinary:
		return []source{f.allFromMicromamba}
	case hasMicromamba:
		return []source{f.allFromMicromamba, f.fromOfficialArchive} // conda-forge lacks some platforms.
	case name == controllerManagerBinary:
		return []source{f.controllerManagerFromConda}
	}
	return []source{f.fromOfficialArchive}
}

// fill moves a source's binaries into dir. It leaves alone those that are there, which may be running.
func fill(ctx context.Context, dir string, from source) error {
	// The caller holds the lock, so what is there was left by a process that was killed.
	staging := dir + ".download"
	if err := errors.Join(os.RemoveAll(staging), os.Mkdir(staging, 0o755)); err != nil {
		return err
	}
	defer os.RemoveAll(staging)
	bin, err := from(ctx, staging)
	if err != nil {
		return err
	}
	for _, name := range []string{etcdBinary, kubectlBinary, controllerManagerBinary, apiServerBinary} {
		if _, ok := executableIn(dir, name); ok {
			continue
		}
		err := os.Rename(filepath.Join(bin, fileName(name)), filepath.Join(dir, fileName(name)))
		if err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	return nil
}

// fileName returns the name of a binary's file on this system.
func fileName(binary string) string {
	if runtime.GOOS == "windows" {
		return binary + ".exe"
	}
	return binary
}
