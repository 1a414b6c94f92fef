//go:build unix

package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"github.com/ctrlgen/ctrlgen/internal/shared/manifest"
	"github.com/ctrlgen/ctrlgen/internal/testcluster"
)

func (d *deployed) databases(version string) dynamic.ResourceInterface {
	return d.Dynamic.Resource(schema.GroupVersionResource{Group: "db.example.com", Version: version, Resource: "databases"}).Namespace("default")
}

func (d *deployed) database(version, name, fields string) *unstructured.Unstructured {
	db := new(unstructured.Unstructured)
	d.must(yaml.Unmarshal(fmt.Appendf(nil, "{apiVersion: db.example.com/%s, kind: Database, metadata: {name: %s}, %s}", version, name, fields), db))
	return db
}

func (d *deployed) apply(manager, version, name, spec string) {
	d.Helper()
	_, err := d.databases(version).Apply(d.Context(), name, d.database(version, name, "spec: {"+spec+"}"), metav1.ApplyOptions{FieldManager: manager})
	d.must(err)
}

// update sets a field by Update or UpdateStatus. The controller writes the status too, so it may take several attempts.
func (d *deployed) update(version, name string, value any, path ...string) {
	d.Helper()
	testcluster.Eventually(d, func() error {
		db, err := d.databases(version).Get(d.Context(), name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		d.must(unstructured.SetNestedField(db.Object, value, path...))
		if path[0] == "status" {
			_, err = d.databases(version).UpdateStatus(d.Context(), db, metav1.UpdateOptions{})
		} else {
			_, err = d.databases(version).Update(d.Context(), db, metav1.UpdateOptions{})
		}
		return err
	})
}

func (d *deployed) wantSpec(version, name, spec string) *unstructured.Unstructured {
	d.Helper()
	db, err := d.databases(version).Get(d.Context(), name, metav1.GetOptions{})
	d.must(err)
	if got, want := fmt.Sprint(db.Object["spec"]), fmt.Sprint(d.database(version, name, "spec: {"+spec+"}").Object["spec"]); got != want {
		d.Errorf("in %s the spec of %s is %s, want %s", version, name, got, want)
	}
	return db
}

// keepOnly is a release of the CRD with one version.
func keepOnly(version string) func(*apiextensionsv1.CustomResourceDefinition) {
	return func(crd *apiextensionsv1.CustomResourceDefinition) {
		crd.Spec.Versions = slices.DeleteFunc(crd.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Name != version })
		crd.Spec.Versions[0].Storage, crd.Spec.Conversion = true, nil
	}
}

// allowConfigMaps gives or takes a permission that has nothing to do with the conversion.
func (d *deployed) allowConfigMaps(allowed bool) {
	roles := d.Client.RbacV1().ClusterRoles()
	role, err := roles.Get(d.Context(), "database-manager", metav1.GetOptions{})
	d.must(err)
	for i, rule := range role.Rules {
		if at := slices.Index(rule.Resources, "configmaps"); at >= 0 {
			role.Rules[i].Resources[at] = "nothings"
		}
	}
	if allowed {
		role.Rules = append(role.Rules, testcluster.Rule("", "configmaps", rbacv1.VerbAll))
	}
	_, err = roles.Update(d.Context(), role, metav1.UpdateOptions{})
	d.must(err)
}

func TestG19ObjectsGoFromOneVersionThroughTwoToAnother(t *testing.T) {
	t.Parallel()
	d := prepareDatabaseExample(t)
	d.releaseCRD(keepOnly("v1alpha1"))
	for _, name := range []string{"applied", "updated", "untouched"} {
		d.apply("old", "v1alpha1", name, "class: standard, storageGB: 2")
	}
	// The manager does not reconcile this one, and must migrate it all the same.
	const outside = "kube-public"
	resource := schema.GroupVersionResource{Group: "db.example.com", Version: "v1alpha1", Resource: "databases"}
	elsewhere := d.database("v1alpha1", "elsewhere", "spec: {class: standard}")
	_, err := d.Dynamic.Resource(resource).Namespace(outside).Create(t.Context(), elsewhere, metav1.CreateOptions{})
	d.must(err)
	d.update("v1alpha1", "untouched", map[string]any{"name": "first", "time": "2025-01-01T00:00:00Z"}, "status", "lastBackup")

	// The upgrade is a cold start: no Database can be read until the replica is ready. One of its caches cannot fill.
	d.allowConfigMaps(false)
	d.releaseCRD(func(*apiextensionsv1.CustomResourceDefinition) {})
	d.create("config/admission/configurations.yaml")
	p := d.startPod("--namespace=default")
	testcluster.Eventually(t, func() error {
		_, err := d.databases("v1").List(t.Context(), metav1.ListOptions{})
		return err
	})
	d.wantSpec("v1", "untouched", "className: standard, replicas: 1, storage: 2Gi")
	if err := probe("http://" + p.probes + "/readyz/permissions"); err == nil || !strings.Contains(err.Error(), "configmaps") {
		t.Errorf("the check of the permissions says: %v", err)
	}

	d.update("v1", "updated", "1536Mi", "spec", "storage")
	d.update("v1", "updated", true, "spec", "monitoring")
	d.update("v1alpha1", "updated", int64(2), "spec", "replicas")
	d.update("v1alpha1", "updated", map[string]any{"name": "a", "time": "2025-01-01T00:00:00Z"}, "status", "lastBackup")
	d.update("v1", "updated", "b", "status", "lastBackup", "name")
	d.wantSpec("v1alpha1", "updated", "class: standard, replicas: 2, storageGB: 2")

	// Each manager removes its own fields, and none of the other's.
	d.apply("old", "v1alpha1", "applied", "class: standard, paused: true")
	d.apply("new", "v1", "applied", "storage: 1536Mi, monitoring: true")
	d.apply("old", "v1alpha1", "applied", "class: standard, replicas: 3")
	d.wantSpec("v1", "applied", "className: standard, replicas: 3, storage: 1536Mi, monitoring: true")
	d.apply("new", "v1", "applied", "storage: 1536Mi")
	d.wantSpec("v1", "applied", "className: standard, replicas: 3, storage: 1536Mi")

	d.allowConfigMaps(true)
	crds := d.Dynamic.Resource(apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions"))
	testcluster.Eventually(t, func() error {
		crd, err := crds.Get(t.Context(), databaseCRD, metav1.GetOptions{})
		d.must(err)
		if stored, _, _ := unstructured.NestedStringSlice(crd.Object, "status", "storedVersions"); !slices.Equal(stored, []string{"v1"}) {
			return fmt.Errorf("the stored versions are %v", stored)
		}
		return nil
	})

	d.releaseCRD(func(crd *apiextensionsv1.CustomResourceDefinition) { crd.Spec.Versions[1].Served = false })
	testcluster.Eventually(t, func() error {
		list, err := d.databases("v1").List(t.Context(), metav1.ListOptions{})
		if err == nil && strings.Contains(fmt.Sprint(list.Items), "v1alpha1") {
			return fmt.Errorf("managedFields name the old version: %v", list.Items)
		}
		return err
	})
	d.releaseCRD(keepOnly("v1"))
	d.apply("old", "v1", "applied", "className: standard")
	p.terminate()

	// Nothing converts any longer, so this is what is stored.
	d.must(d.Restart(t.Context(), func() {}))
	d.wantSpec("v1", "applied", "className: standard, replicas: 1, storage: 1536Mi")
	resource.Version = "v1"
	elsewhere, err = d.Dynamic.Resource(resource).Namespace(outside).Get(t.Context(), "elsewhere", metav1.GetOptions{})
	d.must(err)
	if class, _, _ := unstructured.NestedString(elsewhere.Object, "spec", "className"); class != "standard" {
		t.Errorf("a Database outside the manager's namespace is stored as %v", elsewhere.Object["spec"])
	}
	for name, want := range map[string][2]string{
		"untouched": {"className: standard, replicas: 1, storage: 2Gi", "first"},
		"updated":   {"className: standard, replicas: 2, storage: 1536Mi, monitoring: true", "b"},
	} {
		db := d.wantSpec("v1", name, want[0])
		if backup, _, _ := unstructured.NestedString(db.Object, "status", "lastBackup", "name"); backup != want[1] || len(db.GetAnnotations()) > 0 {
			t.Errorf("%s has the backup %q and the annotations %v", name, backup, db.GetAnnotations())
		}
	}
}

// releaseCRD applies the generated CRD of Database, after an edit, as a deployment does.
func (d *deployed) releaseCRD(edit func(*apiextensionsv1.CustomResourceDefinition)) {
	d.Helper()
	crds, err := manifest.ReadCRDs(databaseExample + "/config/crd/db.example.com_databases.yaml")
	d.must(err)
	crd := crds[0]
	crd.Spec.Conversion.Webhook.ClientConfig.Service.Port = &d.service.Port
	edit(crd)
	text, err := yaml.Marshal(map[string]any{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": crd.ObjectMeta, "spec": crd.Spec})
	d.must(err)
	resource := d.Dynamic.Resource(apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions"))
	_, err = resource.Patch(d.Context(), crd.Name, types.ApplyYAMLPatchType, text, metav1.PatchOptions{FieldManager: "deployment"})
	d.must(err)
	testcluster.Eventually(d, func() error {
		_, err := d.Client.Discovery().ServerResourcesForGroupVersion("db.example.com/" + crd.Spec.Versions[0].Name)
		return err
	})
}
