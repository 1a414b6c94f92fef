//go:build unix

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"

	coordinationv1 "k8s.io/api/coordination/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"github.com/ctrlgen/ctrlgen/internal/testcluster"
	"github.com/ctrlgen/ctrlgen/runtime/controlplane"
)

// A stage is the server on which the operator of testdata/fixtures/operator.txtar runs.
type stage struct {
	terminal
	cluster *testcluster.Cluster
	sites   dynamic.ResourceInterface
}

func newStage(c terminal) stage {
	cluster := testcluster.Private(c.t, testcluster.List)
	c.check(cluster.InstallCRDs(c.t.Context(), c.path("config/crd/bases")))
	user, err := cluster.User(c.t.Context(), "operator",
		testcluster.Rule("coordination.k8s.io", "leases", "get", "create", "update"), testcluster.Rule("", "events", "create"))
	c.check(err)
	c.check(controlplane.WriteKubeconfig(c.path("bin/kubeconfig"), user))
	sites := schema.GroupVersionResource{Group: "shop.example.com", Version: "v1", Resource: "sites"}
	return stage{c, cluster, cluster.Dynamic.Resource(sites).Namespace("default")}
}

func (s stage) grant(manifest string) {
	var role rbacv1.ClusterRole
	s.check(yaml.Unmarshal([]byte(manifest), &role))
	s.check(s.cluster.Grant(s.t.Context(), "operator", "", role.Rules...))
}

// put creates or changes a Site, whose reconciles wait for a file if one is named.
func (s stage) put(name, holdUntil string) {
	body := fmt.Appendf(nil, `{"apiVersion": "shop.example.com/v1", "kind": "Site",
		"metadata": {"name": %q, "annotations": {"hold-until": %q}}, "spec": {"image": "web:1"}}`, name, holdUntil)
	_, err := s.sites.Patch(s.t.Context(), name, types.ApplyPatchType, body, metav1.PatchOptions{FieldManager: "test"})
	s.check(err)
}

// delete returns when a Site, which must have the finalizer, is gone.
func (s stage) delete(name string) {
	s.t.Helper()
	if finalizers := s.site(name).Metadata.Finalizers; len(finalizers) != 1 {
		s.t.Fatalf("%s has the finalizers %v", name, finalizers)
	}
	s.check(s.sites.Delete(s.t.Context(), name, metav1.DeleteOptions{}))
	testcluster.Eventually(s.t, func() error {
		if _, err := s.sites.Get(s.t.Context(), name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
			return errors.Join(errors.New("the Site is still there"), err)
		}
		return nil
	})
}

type site struct {
	Metadata struct{ Finalizers []string }
	Status   struct{ By string }
}

// child is what must stay as it is. Its spec holds the Pod template, or a Service's address.
type child struct {
	Metadata struct {
		UID               string
		Generation        int
		DeletionTimestamp string
		OwnerReferences   []metav1.OwnerReference
	}
	Spec map[string]any
}

// annotated returns a Deployment as it is after a new annotation, which the server counts as a generation. That starts
// no rollout.
func (c child) annotated() child {
	c.Metadata.Generation++
	return c
}

func get[T any](s stage, from dynamic.ResourceInterface, name string) (object T) {
	found, err := from.Get(s.t.Context(), name, metav1.GetOptions{})
	s.check(err)
	text, err := found.MarshalJSON()
	s.check(errors.Join(err, json.Unmarshal(text, &object)))
	return object
}

func (s stage) site(name string) site { return get[site](s, s.sites, name) }

func (s stage) children(name string) map[string]child {
	children := map[string]child{}
	for resource, group := range map[string]string{"deployments": "apps", "statefulsets": "apps", "services": ""} {
		all := s.cluster.Dynamic.Resource(schema.GroupVersionResource{Group: group, Version: "v1", Resource: resource})
		children[resource] = get[child](s, all.Namespace("default"), name)
	}
	return children
}

func (s stage) waitUntilDone(name, by string) {
	s.t.Helper()
	testcluster.Eventually(s.t, func() error {
		if got := s.site(name).Status.By; got != by {
			return fmt.Errorf("%s was reconciled by %q, and not by %s", name, got, by)
		}
		return nil
	})
}

// lease returns the operator's only one.
func (s stage) lease() coordinationv1.Lease {
	s.t.Helper()
	leases, err := s.cluster.Client.CoordinationV1().Leases("default").List(s.t.Context(), metav1.ListOptions{})
	s.check(err)
	if len(leases.Items) != 1 {
		s.t.Fatalf("there are %d leases", len(leases.Items))
	}
	return leases.Items[0]
}

func (s stage) waitForRenewals(holder string, count int) {
	s.t.Helper()
	seen := map[string]bool{}
	testcluster.Eventually(s.t, func() error {
		lease := s.lease()
		if *lease.Spec.HolderIdentity != holder {
			s.t.Fatalf("the lease has gone from %s to %q", holder, *lease.Spec.HolderIdentity)
		}
		seen[lease.ResourceVersion] = true
		if len(seen) <= count {
			return errors.New("the lease is not renewed")
		}
		return nil
	})
}

func (s stage) giveLeaseTo(holder string) {
	patch := fmt.Appendf(nil, `{"spec": {"holderIdentity": %q}}`, holder)
	leases := s.cluster.Client.CoordinationV1().Leases("default")
	_, err := leases.Patch(s.t.Context(), "shop", types.MergePatchType, patch, metav1.PatchOptions{})
	s.check(err)
}

// A replica is a process of the operator.
type replica struct {
	terminal
	name            string
	metrics, probes string
	cmd             *exec.Cmd
	exited          chan struct{}
	// forgotten is the length of the log that no longer counts.
	forgotten int
}

func (s stage) start(binary, name string, flags ...string) *replica {
	r := &replica{terminal: s.terminal, name: name, exited: make(chan struct{})}
	var reserved []net.Listener
	for _, address := range []*string{&r.metrics, &r.probes} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		s.check(err)
		*address, reserved = listener.Addr().String(), append(reserved, listener)
	}
	log, err := os.Create(s.path("bin/" + name + ".log"))
	s.check(errors.Join(err, reserved[0].Close(), reserved[1].Close()))
	defer log.Close()

	flags = append(flags, "--kubeconfig=bin/kubeconfig", "--metrics-bind-address="+r.metrics, "--health-probe-bind-address="+r.probes)
	r.cmd = s.with("REPLICA="+name).command(s.path("bin/"+binary), flags...)
	r.cmd.Stdout, r.cmd.Stderr = log, log
	s.check(r.cmd.Start())
	go func() {
		defer close(r.exited)
		_ = r.cmd.Wait() // waitForExit looks at the outcome
	}()
	s.t.Cleanup(func() {
		_ = r.cmd.Process.Kill() // It may have ended.
		<-r.exited
		if s.t.Failed() {
			s.t.Logf("the log of %s:\n%s", name, s.read("bin/"+name+".log"))
		}
	})
	return r
}

func (r *replica) log() string { return r.read("bin/" + r.name + ".log")[r.forgotten:] }

func (r *replica) forgetLog() { r.forgotten += len(r.log()) }

func (r *replica) terminate() { r.check(r.cmd.Process.Signal(syscall.SIGTERM)) }

func (r *replica) waitForExit() {
	r.t.Helper()
	testcluster.Receive(r.t, r.exited, r.name+" to exit")
	if !r.cmd.ProcessState.Success() {
		r.t.Fatalf("%s ended with %v", r.name, r.cmd.ProcessState)
	}
}

func (r *replica) waitForLog(text string) {
	r.t.Helper()
	testcluster.Eventually(r.t, func() error {
		if !strings.Contains(r.log(), text) {
			return fmt.Errorf("%s has not logged %q", r.name, text)
		}
		return nil
	})
}

func (r *replica) waitForReply(address, path string, code int, pattern string) {
	r.t.Helper()
	testcluster.Eventually(r.t, func() error {
		reply, err := http.Get("http://" + address + path)
		if err != nil {
			return err
		}
		defer reply.Body.Close()
		body, err := io.ReadAll(reply.Body)
		if reply.StatusCode != code || !regexp.MustCompile(pattern).Match(body) {
			return fmt.Errorf("%s of %s should answer %d with %s, and answers %d:\n%s", path, r.name, code, pattern, reply.StatusCode, body)
		}
		return err
	})
}
