//go:build explore

package main

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrlgen/ctrlgen/examples/podindex/internal/controller"
	"github.com/ctrlgen/ctrlgen/examples/podindex/internal/controller/pod"
	"github.com/ctrlgen/ctrlgen/runtime/ctrltest"
)

// The controllers write nothing, so what is compared is their metric.
func TestExplore(t *testing.T) {
	observed := func(env *ctrltest.Env) *controller.Reconcilers {
		r := newReconcilers()
		env.Outside("weights").Observe(func() map[string]string {
			series := map[string]string{}
			for node, weight := range weights(t, r) {
				series[node] = fmt.Sprint(weight)
			}
			return series
		})
		return r
	}
	web := metav1.ObjectMeta{Name: "web"}
	ctrltest.Explore(t, controller.Setup, observed, []ctrltest.Step{
		{Name: "add node", Do: func(env *ctrltest.Env) { createNodes(env, "explored") }},
		{Name: "add pod", Do: func(env *ctrltest.Env) { createPod(env, web.Name, "explored", "1") }},
		{Name: "weigh", Do: func(env *ctrltest.Env) {
			p := &corev1.Pod{ObjectMeta: web}
			env.Update(p, func() { p.Annotations = map[string]string{pod.WeightAnnotation: "5"} })
		}},
		{Name: "remove pod", Do: func(env *ctrltest.Env) { env.Delete(&corev1.Pod{ObjectMeta: web}) }},
	})
}
