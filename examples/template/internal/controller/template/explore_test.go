//go:build explore

package template

import (
	"testing"

	"github.com/ctrlgen/ctrlgen/runtime/ctrltest"
)

func TestExplore(t *testing.T) {
	setData := func(data map[string]string) func(*ctrltest.Env) {
		return func(env *ctrltest.Env) {
			template, _ := newPair()
			env.Update(template, func() { template.Spec.Data = data })
		}
	}
	ctrltest.Explore(t, Setup, func(*ctrltest.Env) *Reconciler { return &Reconciler{} }, []ctrltest.Step{
		{Name: "create", Do: func(env *ctrltest.Env) {
			template, _ := newPair()
			env.Create(template)
		}},
		{Name: "change", Do: setData(map[string]string{"en": "hi", "de": "hallo"})},
		{Name: "empty", Do: setData(nil)},
	})
}
