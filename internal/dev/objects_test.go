package dev

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/ctrlgen/ctrlgen/internal/testcluster"
)

const oldCRDs = "../shared/manifest/testdata/old.yaml"

// ctrltest installs CRDs as the local server does.
func TestOldCRDsInstall(t *testing.T) {
	for _, name := range []string{"on a local server", "on a cluster that is named"} {
		t.Run(name, func(t *testing.T) {
			server := testcluster.Private(t, testcluster.List)
			var err error
			if name == "on a local server" {
				err = server.InstallCRDs(t.Context(), oldCRDs)
			} else {
				c := &cluster{objects: server.Dynamic, discovery: server.Client.Discovery()}
				err = c.applyCRDs(t.Context(), []string{oldCRDs})
			}
			if err != nil {
				t.Fatal(err)
			}
			checkOldKinds(t, server)
		})
	}
}

func checkOldKinds(t *testing.T, server *testcluster.Cluster) {
	const relic = "apiVersion: old.example.com/v1\nkind: Relic\n"
	const ruin = "apiVersion: old.example.com/v1\nkind: Ruin\n"
	const fossil = "apiVersion: old.k8s.io/v1\nkind: Fossil\n"
	for _, test := range []struct {
		head, name, spec string
		valid            bool
	}{
		{relic, "a", "{tags: [a], bag: [1, {b: c}], pair: [a, 1], port: 80, either: true, undeclared: x}", true},
		{relic, "b", "{port: http, either: {a: b}, sizes: {a: {bytes: 1, undeclared: x}}, nick: a}", true},
		{relic, "c", "{age: old}", false},
		{relic, "d", "{tags: [1]}", false},
		{relic, "e", "{port: true}", false},
		{ruin, "a", "{undeclared: x}", true},
		{fossil, "a", "{bone: a, undeclared: x}", true},
		{fossil, "b", "{bone: a, shell: b}", false},
		{fossil, "too-long", "{bone: a}", false},
	} {
		object := &unstructured.Unstructured{}
		if err := yaml.Unmarshal([]byte(test.head+"spec: "+test.spec), &object.Object); err != nil {
			t.Fatal(err)
		}
		object.SetName(test.name)
		resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
		client := server.Dynamic.Resource(resource)
		testcluster.Eventually(t, func() error {
			_, err := client.List(t.Context(), metav1.ListOptions{})
			return err
		})
		stored, err := client.Create(t.Context(), object, metav1.CreateOptions{})
		switch {
		case !test.valid:
			if !apierrors.IsInvalid(err) {
				t.Errorf("%s %s gave %v, want it refused", object.GetKind(), test.name, err)
			}
		case err != nil:
			t.Error(err)
		default:
			if diff := cmp.Diff(object.Object["spec"], stored.Object["spec"]); diff != "" {
				t.Errorf("%s %s has changed:\n%s", object.GetKind(), test.name, diff)
			}
		}
	}
}
