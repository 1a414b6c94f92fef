package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrlgen/ctrlgen/examples/internal/exampletest"
	"github.com/ctrlgen/ctrlgen/examples/registration/api/registration/v1alpha1"
	"github.com/ctrlgen/ctrlgen/examples/registration/internal/controller"
	"github.com/ctrlgen/ctrlgen/internal/faultproxy"
	"github.com/ctrlgen/ctrlgen/runtime/ctrltest"
	"github.com/ctrlgen/ctrlgen/runtime/manager"
)

func createExtension(env *ctrltest.Env, name string) *v1alpha1.Extension {
	extension := &v1alpha1.Extension{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1alpha1.ExtensionSpec{Version: "1"}}
	env.Create(extension)
	return extension
}

func createSite(env *ctrltest.Env, name string) *v1alpha1.Site {
	site := &v1alpha1.Site{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1alpha1.SiteSpec{Region: "north"}}
	env.Create(site)
	return site
}

// waitForInstallations takes each as extension:version@site:region.
func waitForInstallations(env *ctrltest.Env, want ...string) []v1alpha1.Installation {
	var list v1alpha1.InstallationList
	env.Eventually(func() error {
		env.List(&list)
		var got []string
		for _, i := range list.Items {
			got = append(got, fmt.Sprintf("%s:%s@%s:%s", i.Spec.Extension, i.Spec.Version, i.Spec.Site, i.Spec.Region))
		}
		if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			return fmt.Errorf("the Installations are %q, want %q", got, want)
		}
		return nil
	})
	return list.Items
}

func TestOneInstallationForEachPair(t *testing.T) {
	env := ctrltest.Start(t, controller.Setup, &controller.Reconcilers{})
	dns, _ := createExtension(env, "dns"), createExtension(env, "log")
	env.WaitForCondition(dns, "Ready", metav1.ConditionTrue)
	env.WaitForIdle() // from here on, only the site controller can tell the other of a Site

	oslo, rome := createSite(env, "oslo"), createSite(env, "rome")
	waitForInstallations(env, "dns:1@oslo:north", "dns:1@rome:north", "log:1@oslo:north", "log:1@rome:north")
	env.WaitForIdle()
	env.Update(rome, func() { rome.Spec.Region = "south" })
	waitForInstallations(env, "dns:1@oslo:north", "dns:1@rome:south", "log:1@oslo:north", "log:1@rome:south")
	if env.WaitForCondition(rome, "Ready", metav1.ConditionTrue); rome.Status.Installations != 2 {
		t.Errorf("the Site counts %d Installations", rome.Status.Installations)
	}

	env.WaitForIdle()
	env.Delete(oslo)
	waitForInstallations(env, "dns:1@rome:south", "log:1@rome:south")
	env.Update(dns, func() { dns.Spec.Version = "2" })
	installations := waitForInstallations(env, "dns:2@rome:south", "log:1@rome:south")
	env.Delete(&installations[0])
	waitForInstallations(env, "dns:2@rome:south", "log:1@rome:south")

	env.Stop()
	env.Delete(rome)
	env.Restart()
	waitForInstallations(env)
}

func TestNamesThatJoinAlikeOrAreLong(t *testing.T) {
	env := ctrltest.Start(t, controller.Setup, &controller.Reconcilers{})
	var want []string
	extensions, sites := []string{"a", "a-b"}, []string{"b-c", "c", strings.Repeat("x.", 126) + "x"}
	for _, site := range sites {
		createSite(env, site)
	}
	for _, extension := range extensions {
		createExtension(env, extension)
		for _, site := range sites {
			want = append(want, extension+":1@"+site+":north")
		}
	}
	waitForInstallations(env, want...)
}

func TestFinalizerHoldsAnExtensionUntilItsInstallationsAreGone(t *testing.T) {
	env := ctrltest.Start(t, controller.Setup, &controller.Reconcilers{})
	createSite(env, "oslo")
	createSite(env, "rome")
	dns := createExtension(env, "dns")
	held := &waitForInstallations(env, "dns:1@oslo:north", "dns:1@rome:north")[0]
	env.Update(held, func() { held.Finalizers = []string{"example.com/uninstall"} })

	env.Delete(dns)
	waitForInstallations(env, "dns:1@oslo:north")
	if ready := env.WaitForCondition(dns, "Ready", metav1.ConditionFalse); ready.Reason != "Uninstalling" {
		t.Errorf("the Extension is not ready because of %s: %s", ready.Reason, ready.Message)
	}

	env.Update(held, func() { held.Finalizers = nil })
	env.WaitForDeletion(dns)
	waitForInstallations(env)
}

func TestControllersShareThreeCaches(t *testing.T) {
	env := ctrltest.StartServer(t)
	proxy := exampletest.Proxy(t, env)
	m := exampletest.Run(t, proxy, manager.Options{}, func(m *manager.Manager) error { return controller.Setup(m.Group(), &controller.Reconcilers{}) })
	m.Settle()
	env.Eventually(func() error {
		for _, resource := range []string{"extensions", "sites", "installations"} {
			if n := proxy.Watches(faultproxy.Match{Resource: resource}); n != 1 {
				return fmt.Errorf("%s has %d watches, want 1", resource, n)
			}
		}
		return nil
	})
}
