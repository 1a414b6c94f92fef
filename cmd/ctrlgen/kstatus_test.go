package main

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/ctrlgen/ctrlgen/runtime/ctrltest"
)

// endByMessage goes at the start of a scaffolded Reconcile.
const endByMessage = `
	switch obj.Spec.Message {
	case "wait":
		return ctrl.Waiting("Copying", ""), nil
	case "fail":
		return ctrl.Result{}, context.Canceled
	case "stall":
		return ctrl.Stalled("Lost", ""), nil
	case "give up":
		return ctrl.Result{}, ctrl.TerminalError(context.Canceled)
	}
`

// Flux and helm --wait go by kstatus. init and add have templates of their own.
func TestKstatusReadsScaffoldedKinds(t *testing.T) {
	t.Parallel()
	c := newTerminal(t)
	c.run("ctrlgen", "init", "example.com/shop", "shop", "--kind", "Widget", "--group", "shop.example.com")
	c = c.in("shop")
	c.run("ctrlgen", "add", "api", "Gadget", "--cluster")
	c.run("ctrlgen", "add", "controller", "Gadget")
	kinds := []string{"Widget", "Gadget"}
	for _, kind := range kinds {
		const signatureEnd = "(ctrl.Result, error) {\n"
		c.edit("internal/controller/"+strings.ToLower(kind)+"/reconciler.go", signatureEnd, signatureEnd+endByMessage)
	}
	c.run("ctrlgen", "generate", "--strict")
	c.run("go", "build", "-o", "bin/", "./cmd/manager")

	env := ctrltest.StartServer(t, ctrltest.WithProject(c.dir), ctrltest.WithOwnServer())
	expect := func(obj *unstructured.Unstructured, want kstatus.Status) {
		t.Helper()
		if got, err := kstatus.Compute(obj); err != nil || got.Status != want {
			t.Errorf("kstatus says %+v, %v; want %s of %v", got, err, want, obj)
		}
	}
	var objects []*unstructured.Unstructured
	for _, kind := range kinds {
		obj := new(unstructured.Unstructured)
		obj.SetAPIVersion("shop.example.com/v1alpha1")
		obj.SetKind(kind)
		obj.SetName("a")
		env.Create(obj)
		expect(obj, kstatus.InProgressStatus)
		objects = append(objects, obj)
	}

	manager := c.command(c.path("bin/manager"), "--kubeconfig="+env.Kubeconfig(), "--namespace="+env.Namespace,
		"--metrics-bind-address=0", "--health-probe-bind-address=0")
	manager.Stderr = t.Output()
	c.check(manager.Start())
	t.Cleanup(func() {
		c.check(manager.Process.Kill())
		_ = manager.Wait() // it was killed
	})
	for _, obj := range objects {
		for _, step := range []struct {
			message string
			want    kstatus.Status
		}{
			{"wait", kstatus.InProgressStatus}, {"stall", kstatus.FailedStatus}, {"fail", kstatus.InProgressStatus},
			{"give up", kstatus.FailedStatus}, {"hello", kstatus.CurrentStatus},
		} {
			env.Update(obj, func() { c.check(unstructured.SetNestedField(obj.Object, step.message, "spec", "message")) })
			expect(obj, kstatus.InProgressStatus)
			env.WaitFor(obj, func() bool {
				observed, _, _ := unstructured.NestedInt64(obj.Object, "status", "observedGeneration")
				return observed == obj.GetGeneration()
			})
			expect(obj, step.want)
		}
	}
}
