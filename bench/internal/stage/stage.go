// Package stage builds managers, and starts the API servers that they run against.
package stage

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"

	"github.com/ctrlgen/ctrlgen/runtime/controlplane"
)

// Checkout returns the root of the repository.
func Checkout(ctx context.Context) (string, error) {
	out, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", "github.com/ctrlgen/ctrlgen").Output()
	if err != nil {
		return "", fmt.Errorf("finding the repository, which works from inside bench/: %w", err)
	}
	return strings.TrimSpace(string(out)), nil
}

// Build compiles the main package in dir, with the go command's defaults.
func Build(ctx context.Context, dir, binary string) error {
	if out, err := exec.CommandContext(ctx, "go", "-C", dir, "build", "-o", binary, ".").CombinedOutput(); err != nil {
		return fmt.Errorf("building %s: %w\n%s", dir, err, out)
	}
	return nil
}

// ReleaseDir is where `make bench` unpacks the first release, as seen from bench/.
const ReleaseDir = "../bin/first-release"

// BuildTool compiles the ctrlgen command of a checkout.
func BuildTool(ctx context.Context, checkout, binary string) error {
	dir := filepath.Join(checkout, "cmd", "ctrlgen")
	if _, err := os.Stat(dir); err != nil {
		return fmt.Errorf("%w: run this in bench/, after `make bin/first-release`", err)
	}
	return Build(ctx, dir, binary)
}

// Server starts a server that streams lists if its etcd lets it. An empty etcd is the installed one.
func Server(ctx context.Context, etcd string, crds ...string) (*controlplane.Server, error) {
	return controlplane.Start(ctx, controlplane.Options{
		CRDs: crds, Etcd: etcd, Progress: os.Stderr, APIServerFlags: map[string]string{"feature-gates": "WatchList=true"},
	})
}

// Rules returns the RBAC rules that were generated for a project.
func Rules(project string) (rules []rbacv1.PolicyRule, err error) {
	for _, name := range []string{"role.yaml", "leader_election_role.yaml"} {
		content, err := os.ReadFile(filepath.Join(project, "config", "rbac", name))
		if err != nil {
			return nil, err
		}
		var role rbacv1.ClusterRole
		if err := yaml.Unmarshal(content, &role); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		rules = append(rules, role.Rules...)
	}
	return rules, nil
}
