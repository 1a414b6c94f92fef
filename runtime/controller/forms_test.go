package controller_test

import (
	"context"
	"errors"
	"io"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/controller"
)

func TestG13AnUnstructuredCacheOfABuiltInKind(t *testing.T) {
	onBothPaths(t, func(e *env) {
		kind := cache.Kind[*unstructured.Unstructured]{Version: "v1", Kind: "ConfigMap", Resource: "configmaps", Namespaced: true}
		create(e, configMaps, "listed", `{"data":{"k":"1"}}`)
		var seen journal[string]
		p := e.process()
		controller.New(p.Group, "map", cache.Whole(kind, cache.Options{}), controller.Spec[*unstructured.Unstructured]{
			Reconcile: func(_ context.Context, m *unstructured.Unstructured) (ctrl.Result, error) {
				value, _, err := unstructured.NestedString(m.Object, "data", "k")
				seen.add(m.GetKind() + " " + m.GetName() + " " + value)
				return ctrl.Done(), err
			},
		})
		p.start()
		create(e, configMaps, "watched", `{"data":{"k":"2"}}`)
		p.settle()
		e.outage(func() { create(e, configMaps, "relisted", `{"data":{"k":"3"}}`) })
		p.settle()
		e.equal("reconciled", seen.all(), []string{"ConfigMap listed 1", "ConfigMap watched 2", "ConfigMap relisted 3"})
	})
}

type tree struct {
	Parent   *tree
	Children []*tree
	Problem  error
}

func TestG2AProjectionWithACycleAndAnError(t *testing.T) {
	onBothPaths(t, func(e *env) {
		create(e, configMaps, "a", `{}`)
		project := func(*corev1.ConfigMap) (*tree, error) {
			root := &tree{Problem: io.EOF}
			root.Children = []*tree{{Parent: root}}
			return root, nil
		}
		var seen journal[bool]
		p := e.process()
		controller.New(p.Group, "tree", cache.Projected(configMaps, project, cache.Options{}), controller.Spec[*tree]{
			Reconcile: func(_ context.Context, root *tree) (ctrl.Result, error) {
				seen.add(root.Children[0].Parent == root && errors.Is(root.Problem, io.EOF))
				return ctrl.Done(), nil
			},
		})
		p.start()
		patch(e, configMaps, "a", `{"data":{"not":"projected"}}`)
		p.settle()
		e.equal("whole copies", seen.all(), []bool{true})
		e.must(p.outcomes.all()[0].Err)
	})
}
