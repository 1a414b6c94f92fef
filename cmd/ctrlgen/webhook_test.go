//go:build unix

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/ctrlgen/ctrlgen/internal/shared/manifest"
	"github.com/ctrlgen/ctrlgen/internal/testcluster"
	"github.com/ctrlgen/ctrlgen/runtime/controlplane"
)

const (
	databaseExample   = "../../examples/database"
	databaseNamespace = "database-system"
	databaseWebhook   = "database-webhook"
	databaseCRD       = "databases.db.example.com"
)

// deployed is the database example on a server of its own, by its generated manifests and under its service account.
// Only the Service's port differs, for a proxy stands in for that.
type deployed struct {
	*testing.T
	*testcluster.Cluster
	service            *testcluster.Service
	binary, kubeconfig string
}

func (d *deployed) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

// prepareDatabaseExample installs all but the CRD of Database and the webhooks' configurations.
func prepareDatabaseExample(t *testing.T) *deployed {
	d := &deployed{T: t, binary: filepath.Join(t.TempDir(), "manager"), kubeconfig: filepath.Join(t.TempDir(), "kubeconfig")}
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", d.binary, databaseExample+"/cmd/manager").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	d.Cluster = testcluster.Private(t, testcluster.List)
	const crds = databaseExample + "/config/crd/db.example.com_"
	d.must(d.InstallCRDs(t.Context(), crds+"backups.yaml", crds+"databaseclasses.yaml"))
	d.create("config/manager", "config/rbac", "config/samples/db.example.com_v1_databaseclass.yaml")
	d.service = d.Service(t, databaseNamespace, databaseWebhook)

	accounts := d.Client.CoreV1().ServiceAccounts(databaseNamespace)
	token, err := accounts.CreateToken(t.Context(), "database-manager", &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	d.must(err)
	account := rest.AnonymousClientConfig(d.Config())
	account.BearerToken = token.Status.Token
	d.must(controlplane.WriteKubeconfig(d.kubeconfig, account))
	return d
}

func (d *deployed) create(paths ...string) {
	for _, path := range paths {
		objects, err := manifest.Read(filepath.Join(databaseExample, path))
		d.must(err)
		for _, object := range objects {
			if object.GetKind() == "Kustomization" {
				continue
			}
			hooks, _ := object.Object["webhooks"].([]any)
			for _, hook := range hooks {
				d.must(unstructured.SetNestedField(hook.(map[string]any), int64(d.service.Port), "clientConfig", "service", "port"))
			}
			resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
			_, err := d.Dynamic.Resource(resource).Namespace(object.GetNamespace()).Create(d.Context(), object, metav1.CreateOptions{})
			d.must(err)
		}
	}
}

// pod is a replica of the manager.
type pod struct {
	address, probes string
	log             func() string
	// terminate returns when it has shut down.
	terminate func()
}

// startPod returns when the Service has the new replica.
func (d *deployed) startPod(flags ...string) pod {
	p := pod{address: testcluster.FreeAddress(d), probes: testcluster.FreeAddress(d)}
	cmd := exec.Command(d.binary, "--kubeconfig="+d.kubeconfig, "--leader-elect", "--leader-election-namespace="+databaseNamespace,
		"--metrics-bind-address=0", "--health-probe-bind-address="+p.probes, "--webhook-bind-address="+p.address)
	cmd.Args = append(cmd.Args, flags...)
	log, err := os.Create(filepath.Join(d.TempDir(), "log"))
	d.must(err)
	defer log.Close()
	cmd.Stderr = log
	d.must(cmd.Start())
	ended := sync.OnceValue(cmd.Wait)
	p.terminate = func() { d.must(errors.Join(cmd.Process.Signal(syscall.SIGTERM), ended())) }
	p.log = func() string {
		text, _ := os.ReadFile(log.Name()) // without it, a wait fails
		return string(text)
	}
	d.Cleanup(func() {
		_, _ = cmd.Process.Kill(), ended() // it may have ended
		if d.Failed() {
			d.Log(p.log())
		}
	})

	d.service.Follow(p.address, func() error { return probe("http://" + p.probes + "/readyz") })
	testcluster.Eventually(d, func() error {
		if !d.service.Has(p.address) {
			return fmt.Errorf("the Service lacks the replica, whose probe says: %w", probe("http://"+p.probes+"/readyz"))
		}
		return nil
	})
	return p
}

func probe(url string) error {
	reply, err := http.Get(url)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if text, _ := io.ReadAll(reply.Body); reply.StatusCode != http.StatusOK {
		return errors.New(string(bytes.TrimSpace(text)))
	}
	return nil
}

// writeSteadily creates Databases with no class, in dry runs and in a version that must be converted, until stop is called.
func (d *deployed) writeSteadily() (stop func()) {
	ctx, cancel := context.WithCancel(d.Context())
	databases := d.databases("v1alpha1")
	var writers sync.WaitGroup
	for range 3 {
		writers.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
				db := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "db.example.com/v1alpha1", "kind": "Database", "spec": map[string]any{}}}
				db.SetName("steady")
				db, err := databases.Create(ctx, db, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
				if ctx.Err() == nil && (err != nil || db.Object["spec"].(map[string]any)["class"] != "standard") {
					d.Errorf("a write failed, or got no class: %v", err)
					return
				}
			}
		})
	}
	stop = func() { cancel(); writers.Wait() }
	d.Cleanup(stop)
	return stop
}

// awaitCertificates returns when each replica has served that many.
func (d *deployed) awaitCertificates(count int, pods []pod) {
	testcluster.Eventually(d, func() error {
		for _, p := range pods {
			if served := strings.Count(p.log(), "Serving a new certificate"); served != count {
				return fmt.Errorf("a replica has served %d certificates", served)
			}
		}
		return nil
	})
}

func TestG18TheGeneratedManifestsLoseNoCall(t *testing.T) {
	t.Parallel()
	d := prepareDatabaseExample(t)
	d.releaseCRD(func(*apiextensionsv1.CustomResourceDefinition) {})
	d.create("config/admission/configurations.yaml")
	pods := []pod{d.startPod()}
	stop := d.writeSteadily()
	pods = append(pods, d.startPod())

	for i, old := range pods { // the first is the leader
		pods[i] = d.startPod()
		old.terminate()
	}

	secrets := d.Client.CoreV1().Secrets(databaseNamespace)
	d.must(secrets.Delete(t.Context(), databaseWebhook, metav1.DeleteOptions{}))
	d.awaitCertificates(2, pods)

	// A certificate that is unfit is rotated as one that is old.
	_, err := secrets.Patch(t.Context(), databaseWebhook, types.MergePatchType, []byte(`{"data":{"`+corev1.TLSCertKey+`":""}}`), metav1.PatchOptions{})
	d.must(err)
	d.awaitCertificates(3, pods)
	pods[0].terminate() // so that the API server connects anew
	stop()
}
