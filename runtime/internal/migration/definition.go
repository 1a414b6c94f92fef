package migration

import (
	"context"
	"errors"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/klog/v2"

	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

// These are stored on users' CRDs, so they never change.
const (
	fieldManager       = "ctrlgen.dev/migration" // no controller has it by default, whatever its name
	progressAnnotation = "ctrlgen.dev/migration"
)

var errChanged = errors.New("the CRD has changed")

// An edition is a CRD between two changes of its spec. So its storage version has not changed, not even there and back.
type edition struct {
	UID        types.UID `json:"uid"`
	Generation int64     `json:"generation"`
}

func editionOf(crd metav1.Object) edition { return edition{crd.GetUID(), crd.GetGeneration()} }

// progress is the value of the annotation, from which another leader goes on.
type progress struct {
	edition
	Done  int `json:"done"`
	Total int `json:"total"`
	// After is the name up to which all objects are done, in sorted order.
	After string `json:"after"`
}

type definition struct {
	apiextensionsv1.CustomResourceDefinition
}

func (m *Migrator) edition(ctx context.Context) (edition, error) {
	found, err := m.Client.Get(ctx, kube.CRDs(), kube.Key{Name: m.CRD})
	if err != nil {
		return edition{}, err
	}
	return editionOf(found.Value), nil
}

func (m *Migrator) read(ctx context.Context, want edition) (*definition, error) {
	crd := new(definition)
	text, err := m.Client.GetRaw(ctx, kube.CRDs(), kube.Key{Name: m.CRD})
	if err == nil {
		err = json.Unmarshal(text, crd)
	}
	if err == nil && editionOf(crd) != want {
		err = errChanged
	}
	return crd, err
}

// note shows the progress, and keeps it.
func (m *Migrator) note(ctx context.Context, p progress) error {
	klog.FromContext(ctx).Info("Migrating", "done", p.Done, "total", p.Total)
	text, _ := json.Marshal(p) // it holds only strings and numbers
	patch := jsontree.Object{"metadata": jsontree.Object{"annotations": jsontree.Object{progressAnnotation: string(text)}}}
	patched, err := m.Client.Patch(ctx, kube.CRDs(), kube.Key{Name: m.CRD}, kube.Patch{Manager: fieldManager, Body: patch})
	if err == nil && editionOf(patched.Value) != p.edition {
		err = errChanged
	}
	return err
}

// trim says that all objects are in the storage version, unless the CRD has changed since they were listed.
func (m *Migrator) trim(ctx context.Context, listed edition) error {
	crd, err := m.read(ctx, listed)
	if err != nil {
		return err
	}
	_, err = m.Client.Patch(ctx, kube.CRDs(), kube.Key{Name: m.CRD}, kube.Patch{Manager: fieldManager, Subresource: "status", Body: jsontree.Object{
		"metadata": jsontree.Object{"resourceVersion": crd.ResourceVersion},
		"status":   jsontree.Object{"storedVersions": []string{crd.storage()}},
	}})
	if err == nil {
		klog.FromContext(ctx).Info("All objects are stored in one version", "version", crd.storage())
	}
	return err
}

func (d *definition) progress() progress {
	var p progress
	if json.Unmarshal([]byte(d.Annotations[progressAnnotation]), &p) != nil || p.edition != editionOf(d) {
		return progress{edition: editionOf(d)}
	}
	return p
}

func (d *definition) storage() string {
	for _, version := range d.Spec.Versions {
		if version.Storage {
			return version.Name
		}
	}
	return ""
}

func (d *definition) hasOldObjects() bool {
	return !slices.Equal(d.Status.StoredVersions, []string{d.storage()})
}

func (d *definition) hasUnservedVersion() bool {
	return slices.ContainsFunc(d.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return !v.Served })
}

// resource returns the objects' metadata in the storage version, or if that is not served in another.
func (d *definition) resource() (_ kube.Resource, isServed bool) {
	resource := kube.Resource{
		GroupVersionResource: schema.GroupVersionResource{Group: d.Spec.Group, Resource: d.Spec.Names.Plural},
		Kind:                 d.Spec.Names.Kind,
		Namespaced:           d.Spec.Scope == apiextensionsv1.NamespaceScoped,
	}
	for _, version := range d.Spec.Versions {
		if version.Served && (version.Storage || resource.Version == "") {
			resource.Version = version.Name
		}
	}
	return resource.Metadata(), resource.Version != ""
}

func isOurs(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == fieldManager }

// isStale reports whether an entry would fail an apply: ours, by a conflict, or that of a version that is not served, once
// that is removed.
func (d *definition) isStale(entry metav1.ManagedFieldsEntry) bool {
	return isOurs(entry) || !slices.ContainsFunc(d.Spec.Versions, func(version apiextensionsv1.CustomResourceDefinitionVersion) bool {
		return version.Served && entry.APIVersion == d.Spec.Group+"/"+version.Name
	})
}

// slim returns what a rewrite needs of an object, since all are in memory at once.
func (d *definition) slim(obj *metav1.PartialObjectMetadata) *metav1.PartialObjectMetadata {
	meta := metav1.ObjectMeta{Namespace: obj.Namespace, Name: obj.Name, ResourceVersion: obj.ResourceVersion}
	if slices.ContainsFunc(obj.ManagedFields, d.isStale) {
		meta.ManagedFields = obj.ManagedFields
	}
	return &metav1.PartialObjectMetadata{ObjectMeta: meta}
}

// relabel gives the stale entries a served version, so their managers keep the fields that have the same path there. An
// entry goes if it is ours, or if its manager has one for that version already.
func (d *definition) relabel(entries []metav1.ManagedFieldsEntry) []metav1.ManagedFieldsEntry {
	resource, _ := d.resource()
	current := slices.DeleteFunc(slices.Clone(entries), d.isStale)
	for _, entry := range entries {
		isStale := d.isStale(entry)
		entry.APIVersion = resource.GroupVersion().String()
		isTwin := func(other metav1.ManagedFieldsEntry) bool {
			other.Time, other.FieldsV1 = entry.Time, entry.FieldsV1
			return other == entry
		}
		if isStale && !isOurs(entry) && !slices.ContainsFunc(current, isTwin) {
			current = append(current, entry)
		}
	}
	return current
}
