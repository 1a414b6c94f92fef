package website

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/ctrlgen/ctrlgen/runtime/ctrltest"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	webv1alpha1 "github.com/ctrlgen/ctrlgen/examples/website/api/web/v1alpha1"
	"github.com/ctrlgen/ctrlgen/examples/website/internal/dns"
)

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name} }

func newBlog() (*webv1alpha1.Website, *corev1.ConfigMap) {
	spec := webv1alpha1.WebsiteSpec{Host: "blog.example.com", ConfigMapName: "pages"}
	return &webv1alpha1.Website{ObjectMeta: named("blog"), Spec: spec}, &corev1.ConfigMap{ObjectMeta: named("pages")}
}

func TestLifecycle(t *testing.T) {
	records := t.TempDir()
	env := ctrltest.Start(t, Setup, &Reconciler{DNS: dns.Dir(records)})
	site, pages := newBlog()
	deployment := &appsv1.Deployment{ObjectMeta: named("blog")}

	// It is ready once the Pods are available, and by then it has its record.
	env.Create(pages)
	env.Create(site)
	env.WaitForCondition(site, "Ready", metav1.ConditionFalse)
	env.RollOut(deployment)
	env.WaitForCondition(site, "Ready", metav1.ConditionTrue)
	record := filepath.Join(records, string(site.UID))
	if got, err := os.ReadFile(record); string(got) != site.Status.Address+" blog.example.com\n" {
		t.Errorf("the record is %q (%v)", got, err)
	}

	// New content means new Pods.
	before := deployment.Generation
	env.Update(pages, func() { pages.Data = map[string]string{"index.html": "news"} })
	env.WaitFor(deployment, func() bool { return deployment.Generation > before })
	env.WaitForCondition(site, "Ready", metav1.ConditionFalse)

	// The record goes before the Website does.
	env.Delete(site)
	env.WaitForDeletion(site)
	if _, err := os.Stat(record); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the record is still there (%v)", err)
	}
}

func TestPasswordOutlivesChangesAndRestarts(t *testing.T) {
	env := ctrltest.Start(t, Setup, &Reconciler{DNS: dns.Dir(t.TempDir())})
	site, pages := newBlog()
	secret := &corev1.Secret{ObjectMeta: named("blog")}
	env.Create(pages)
	env.Create(site)
	env.WaitFor(secret, nil)
	first := bytes.Clone(secret.Data["ADMIN_PASSWORD"])

	env.Restart()
	env.Update(site, func() { site.Spec.Image = "nginx:1.30" })
	env.WaitForCondition(site, "Ready", metav1.ConditionFalse)
	if env.Get(secret); len(first) == 0 || !bytes.Equal(first, secret.Data["ADMIN_PASSWORD"]) {
		t.Errorf("the password was %q and is %q", first, secret.Data["ADMIN_PASSWORD"])
	}
}

func TestEachReconcileSaysWhatItWaitsFor(t *testing.T) {
	env := ctrltest.Offline(t, Setup, &Reconciler{DNS: dns.Dir(t.TempDir())})
	site, pages := newBlog()
	reconcile := func(reason string) {
		t.Helper()
		if result, err := env.Reconcile(site); err != nil || result.Reason() != reason {
			t.Fatalf("got %v, %v; want the reason %q", result, err, reason)
		}
	}
	env.Create(site)
	reconcile("NoContent")
	env.Create(pages)
	reconcile("ChildNotReady")
	env.RollOut(&appsv1.Deployment{ObjectMeta: named("blog")})
	reconcile("")
}

func TestWebsiteStaysWhileItsRecordDoes(t *testing.T) {
	records := t.TempDir()
	env := ctrltest.Offline(t, Setup, &Reconciler{DNS: dns.Dir(records)})
	site, _ := newBlog()
	env.Create(site)
	if _, err := env.Reconcile(site); err != nil {
		t.Fatal(err)
	}
	// A folder that is not empty cannot be removed.
	if err := os.MkdirAll(filepath.Join(records, string(site.UID), "obstacle"), 0o750); err != nil {
		t.Fatal(err)
	}
	env.Delete(site)
	if _, err := env.Reconcile(site); err == nil || !env.Exists(site) {
		t.Errorf("the reconcile returned %v; the Website exists: %v", err, env.Exists(site))
	}
}
