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

	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

const (
	apiServerBinary = "kube-apiserver"
	etcdBinary      = "etcd"
	collectorBinary = "kube-controller-manager"
	kubectlBinary   = "kubectl"

	kubernetesMinor   = "1.34"
	kubernetesVersion = kubernetesMinor + ".3"
)

// Kubectl returns the path of a kubectl, found or installed like the servers.
// progress, which may be nil, is told of a download.
func Kubectl(ctx context.Context, progress io.Writer) (string, error) {
	return newFinder(progress).find(ctx, kubectlBinary)
}

// A finder locates binaries, and installs them if it must.
type finder struct{ progress io.Writer }

func newFinder(progress io.Writer) finder {
	if progress == nil {
		progress = io.Discard
	}
	return finder{progress}
}

func (f finder) find(ctx context.Context, name string) (string, error) {
	if path, ok := executableIn(os.Getenv("KUBEBUILDER_ASSETS"), name); ok {
		return path, nil
	}
	if path, err := exec.LookPath(name); err == nil {
		return path, nil
	}
	path, err := f.cached(ctx, name)
	if err != nil && ctx.Err() == nil {
		return "", fmt.Errorf("%s is not in $KUBEBUILDER_ASSETS (%q) or on PATH, and could not be installed:\n%w\n"+
			"install micromamba, mamba or conda and try again, or put %s in a folder and set KUBEBUILDER_ASSETS to it",
			name, os.Getenv("KUBEBUILDER_ASSETS"), err, name)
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
func (f finder) cached(ctx context.Context, name string) (string, error) {
	base, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(base, "ctrlgen", fmt.Sprintf("kubernetes-%s-%s-%s", kubernetesMinor, runtime.GOOS, runtime.GOARCH))
	if path, ok := executableIn(dir, name); ok {
		return path, nil
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	lock, err := os.OpenFile(dir+".lock", os.O_CREATE|os.O_RDWR, 0o644)
	if err != nil {
		return "", err
	}
	defer lock.Close()
	for !tryLock(lock) {
		select {
		case <-ctx.Done():
			return "", context.Cause(ctx)
		case <-time.After(100 * time.Millisecond):
		}
	}
	if path, ok := executableIn(dir, name); ok {
		return path, nil
	}

	routes := []route{f.fromConda, f.fromEnvtest}
	if name == collectorBinary {
		routes = routes[:1] // envtest's archives lack it.
	}
	var errs []error
	for _, from := range routes {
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

// A route downloads binaries to somewhere under staging, and returns their folder.
type route func(ctx context.Context, staging string) (string, error)

func fill(ctx context.Context, dir string, from route) error {
	staging, err := os.MkdirTemp(filepath.Dir(dir), "download-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(staging)
	bin, err := from(ctx, staging)
	if err != nil {
		return err
	}
	for _, name := range []string{etcdBinary, kubectlBinary, collectorBinary, apiServerBinary} {
		for _, file := range []string{name, name + ".exe"} {
			err := os.Rename(filepath.Join(bin, file), filepath.Join(dir, file))
			if err != nil && !errors.Is(err, os.ErrNotExist) {
				return err
			}
		}
	}
	return nil
}

func (f finder) fromConda(ctx context.Context, staging string) (string, error) {
	for _, name := range []string{"micromamba", "mamba", "conda"} {
		tool, err := exec.LookPath(name)
		if err != nil {
			continue
		}
		fmt.Fprintf(f.progress, "installing Kubernetes %s and etcd from conda-forge with %s (once)\n", kubernetesVersion, name)
		prefix := filepath.Join(staging, "env")
		cmd := exec.CommandContext(ctx, tool, "create", "--yes", "--quiet", "--prefix", prefix,
			"--override-channels", "--channel", "conda-forge",
			"kubernetes-server="+kubernetesVersion, "kubernetes-client="+kubernetesVersion, "etcd")
		cmd.WaitDelay = time.Second
		if out, err := cmd.CombinedOutput(); err != nil {
			return "", fmt.Errorf("%s: %w\n%s", name, err, tail(string(out)))
		}
		return filepath.Join(prefix, "bin"), nil
	}
	return "", errors.New("none of micromamba, mamba and conda is on PATH")
}

// fromEnvtest uses envtest's download, which is offered only as the first step of
// starting a server. An argument template that does not parse stops it there.
func (f finder) fromEnvtest(ctx context.Context, staging string) (string, error) {
	fmt.Fprintf(f.progress, "downloading envtest's Kubernetes %s and etcd (once)\n", kubernetesMinor)
	env := &envtest.Environment{
		UseExistingCluster:           new(false),
		DownloadBinaryAssets:         true,
		DownloadBinaryAssetsVersion:  kubernetesMinor,
		DownloadBinaryAssetsIndexURL: os.Getenv("CTRLGEN_ENVTEST_INDEX"),
		BinaryAssetsDirectory:        staging,
		ControlPlane:                 envtest.ControlPlane{Etcd: &envtest.Etcd{DataDir: staging, Args: []string{"{{"}}},
	}
	done := make(chan error, 1)
	go func() { // The download takes no context.
		_, err := env.Start()
		done <- err
	}()
	select {
	case <-ctx.Done():
		return "", context.Cause(ctx)
	case err := <-done:
		if env.ControlPlane.Etcd.Path == "" {
			return "", fmt.Errorf("envtest's download: %w", err)
		}
		return filepath.Dir(env.ControlPlane.Etcd.Path), nil
	}
}
