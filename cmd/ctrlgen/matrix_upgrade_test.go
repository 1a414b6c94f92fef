//go:build matrix && unix

package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/tools/txtar"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/ctrlgen/ctrlgen/internal/testcluster"
	"github.com/ctrlgen/ctrlgen/runtime/controlplane"
)

var firstRelease = flag.String("first-release", "", "the `folder` with the source of the first release")

// TestUpgrade rolls the first release's manager over to today's and back. Both run under the roles of the first release.
func TestUpgrade(t *testing.T) {
	if *firstRelease == "" {
		t.Fatal("this test needs the source of the first release: run `make matrix-upgrade`")
	}
	c := newTerminal(t)
	c.buildBothManagers()
	u := newUpgrade(c)
	const name = "gadget"

	old := u.start("old", "old", "--leader-elect", "--leader-election-namespace=default")
	u.put(name, "before")
	u.waitUntilReady(name, "before")
	stored := u.versions(name)

	t.Log("Today's manager takes the lease over, and writes nothing.")
	current := u.takeOver(old, "new")
	if diff := cmp.Diff(stored, u.versions(name)); diff != "" {
		t.Fatalf("the upgrade has changed objects:\n%s", diff)
	}

	t.Log("It removes a field that the old one has applied.")
	u.put(name, "after")
	u.waitUntilReady(name, "after")
	stored = u.versions(name)

	t.Log("A rollback writes nothing either.")
	old = u.takeOver(current, "old")
	if diff := cmp.Diff(stored, u.versions(name)); diff != "" {
		t.Fatalf("the rollback has changed objects:\n%s", diff)
	}

	t.Log("Today's manager lets go of the old one's finalizers, and deletes the child that has no owner reference.")
	u.takeOver(old, "new")
	u.check(u.resources["widgets"].Delete(t.Context(), name, metav1.DeleteOptions{}))
	for _, resource := range []string{"widgets", "clusterroles"} {
		testcluster.Eventually(t, func() error {
			if _, err := u.resources[resource].Get(t.Context(), name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
				return errors.Join(fmt.Errorf("%s still has %s", resource, name), err)
			}
			return nil
		})
	}
}

// buildBothManagers makes bin/old, bin/new and copies of the old roles from the first release's project.
func (c terminal) buildBothManagers() {
	archive, err := txtar.ParseFile("../../testdata/release/first_release_project.txtar")
	c.check(err)
	for _, file := range archive.Files {
		c.write(strings.TrimPrefix(file.Name, "shop/"), string(file.Data))
	}
	c.unpack("upgrade")
	source, err := filepath.Abs(*firstRelease)
	c.check(err)
	c.run("go", "build", "-C", source, "-o", c.path("bin/ctrlgen"), "./cmd/ctrlgen")
	c.run(c.path("bin/ctrlgen"), "generate")
	c.run("go", "build", "-o", "bin/old", "./cmd/manager")
	c.write("bin/role.txt", c.read("config/rbac/role.yaml"))
	c.write("bin/lease_role.txt", c.read("config/rbac/leader_election_role.yaml"))

	c.run("ctrlgen", "generate")
	c.run("go", "build", "-o", "bin/new", "./cmd/manager")
}

// An upgrade is the server on which the two managers take turns.
type upgrade struct {
	stage
	// resources are the Widgets and their children.
	resources map[string]dynamic.ResourceInterface
	started   int
}

func newUpgrade(c terminal) *upgrade {
	cluster := testcluster.Private(c.t, testcluster.List)
	c.check(cluster.InstallCRDs(c.t.Context(), c.path("config/crd")))
	user, err := cluster.User(c.t.Context(), "operator")
	c.check(err)
	c.check(controlplane.WriteKubeconfig(c.path("bin/kubeconfig"), user))
	all := func(group, version, resource string) dynamic.NamespaceableResourceInterface {
		return cluster.Dynamic.Resource(schema.GroupVersionResource{Group: group, Version: version, Resource: resource})
	}
	u := &upgrade{stage: stage{terminal: c, cluster: cluster}, resources: map[string]dynamic.ResourceInterface{
		"widgets":      all("shop.example.com", "v1alpha1", "widgets").Namespace("default"),
		"configmaps":   all("", "v1", "configmaps").Namespace("default"),
		"secrets":      all("", "v1", "secrets").Namespace("default"),
		"services":     all("", "v1", "services").Namespace("default"),
		"deployments":  all("apps", "v1", "deployments").Namespace("default"),
		"clusterroles": all("rbac.authorization.k8s.io", "v1", "clusterroles"),
	}}
	u.grant(c.read("bin/role.txt"))
	u.grant(c.read("bin/lease_role.txt"))
	return u
}

func (u *upgrade) put(name, message string) {
	body := fmt.Appendf(nil, `{"apiVersion": "shop.example.com/v1alpha1", "kind": "Widget",
		"metadata": {"name": %q}, "spec": {"message": %q}}`, name, message)
	_, err := u.resources["widgets"].Patch(u.t.Context(), name, types.ApplyPatchType, body, metav1.PatchOptions{FieldManager: "test"})
	u.check(err)
}

// waitUntilReady also checks that the message is the only key of the Widget's ConfigMap.
func (u *upgrade) waitUntilReady(name, message string) {
	u.t.Helper()
	type widget struct {
		Metadata struct{ Generation int64 }
		Status   struct{ Conditions []metav1.Condition }
	}
	testcluster.Eventually(u.t, func() error {
		w := get[widget](u.stage, u.resources["widgets"], name)
		for _, condition := range w.Status.Conditions {
			if condition.Status == metav1.ConditionTrue && condition.ObservedGeneration == w.Metadata.Generation {
				return nil
			}
		}
		return fmt.Errorf("%s is not ready: %+v", name, w)
	})
	data := get[struct{ Data map[string]string }](u.stage, u.resources["configmaps"], name).Data
	if diff := cmp.Diff(map[string]string{message: "yes"}, data); diff != "" {
		u.t.Fatalf("the ConfigMap differs:\n%s", diff)
	}
}

func (u *upgrade) versions(name string) map[string]string {
	versions := map[string]string{}
	for resource, client := range u.resources {
		object, err := client.Get(u.t.Context(), name, metav1.GetOptions{})
		u.check(err)
		versions[resource] = object.GetResourceVersion()
	}
	return versions
}

// takeOver replaces the leader as a rolling update does, and returns when the new one has reconciled. It fails if that has sent a
// patch, even one that changes nothing.
func (u *upgrade) takeOver(leader *replica, binary string) *replica {
	u.t.Helper()
	u.started++
	next := u.start(binary, fmt.Sprint(binary, u.started), "--leader-elect", "--leader-election-namespace=default")
	next.waitForReply(next.probes, "/readyz", http.StatusOK, "")
	next.waitForReply(next.metrics, "/metrics", http.StatusOK, `(?m)^leader_election_master_status{name="shop"} 0$`)
	leader.terminate()
	leader.waitForExit()
	next.waitForReply(next.metrics, "/metrics", http.StatusOK, `(?m)^controller_runtime_reconcile_total{controller="widget",result="success"} [1-9]`)

	reply, err := http.Get("http://" + next.metrics + "/metrics")
	u.check(err)
	defer reply.Body.Close()
	metrics, err := io.ReadAll(reply.Body)
	u.check(err)
	u.expect(string(metrics), `rest_client_requests_total{[^}]*method="PUT"`) // the lease
	if strings.Contains(string(metrics), `method="PATCH"`) {
		u.t.Fatalf("%s has sent a patch:\n%s", next.name, metrics)
	}
	return next
}
