//go:build explore

package main

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrlgen/ctrlgen/examples/registration/api/registration/v1alpha1"
	"github.com/ctrlgen/ctrlgen/examples/registration/internal/controller"
	"github.com/ctrlgen/ctrlgen/runtime/ctrltest"
)

func TestExplore(t *testing.T) {
	newReconcilers := func(*ctrltest.Env) *controller.Reconcilers { return &controller.Reconcilers{} }
	ctrltest.Explore(t, controller.Setup, newReconcilers, []ctrltest.Step{
		{Name: "add extension", Do: func(env *ctrltest.Env) { createExtension(env, "dns") }},
		{Name: "add site", Do: func(env *ctrltest.Env) { createSite(env, "oslo") }},
		{Name: "move site", Do: func(env *ctrltest.Env) {
			site := &v1alpha1.Site{ObjectMeta: metav1.ObjectMeta{Name: "oslo"}}
			env.Update(site, func() { site.Spec.Region = "south" })
		}},
	})
}
