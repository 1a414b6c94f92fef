package controlplane

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// allFromMicromamba is the source of all four binaries.
func (f *finder) allFromMicromamba(ctx context.Context, staging string) (string, error) {
	version := f.release.conda
	fmt.Fprintf(f.progress, "installing Kubernetes %s and etcd from conda-forge with micromamba (once)\n", version)
	return condaCreate(ctx, "micromamba", staging, "kubernetes-server="+version, "kubernetes-client="+version, "etcd")
}

// controllerManagerFromConda is the source of kube-controller-manager alone.
func (f *finder) controllerManagerFromConda(ctx context.Context, staging string) (string, error) {
	for _, tool := range []string{"mamba", "conda"} {
		if _, err := exec.LookPath(tool); err != nil {
			continue
		}
		version := f.release.conda
		fmt.Fprintf(f.progress, "installing %s %s from conda-forge with %s (once)\n", controllerManagerBinary, version, tool)
		bin, err := condaCreate(ctx, tool, staging, "kubernetes-server="+version)
		if err != nil {
			return "", err
		}
		// The package has an API server too, which is not to enter the cache this way.
		file := fileName(controllerManagerBinary)
		return staging, os.Rename(filepath.Join(bin, file), filepath.Join(staging, file))
	}
	return "", errors.New("only conda-forge has it, and none of micromamba, mamba and conda is on PATH")
}

// condaCreate installs packages from conda-forge in a new environment under dir, and returns the folder of its binaries.
func condaCreate(ctx context.Context, tool, dir string, packages ...string) (string, error) {
	prefix := filepath.Join(dir, "env")
	args := []string{"create", "--yes", "--quiet", "--prefix", prefix, "--override-channels", "--channel", "conda-forge"}
	cmd := exec.CommandContext(ctx, tool, append(args, packages...)...)
	cmd.WaitDelay = time.Second
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%s: %w\n%s", tool, err, tail(string(out)))
	}
	return filepath.Join(prefix, "bin"), nil
}
