package memserver

import (
	"reflect"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"
)

// Kind is what a server knows of a kind.
type Kind struct {
	GVK                           schema.GroupVersionKind
	Resource                      string
	Namespaced, StatusSubresource bool

	// validation is nil for a built-in kind.
	validation *apiextensionsv1.CustomResourceValidation
}

// GVR returns the kind's resource.
func (k Kind) GVR() schema.GroupVersionResource { return k.GVK.GroupVersion().WithResource(k.Resource) }

// KindsOf returns a kind for each version that a CRD serves.
func KindsOf(crd *apiextensionsv1.CustomResourceDefinition) []Kind {
	var kinds []Kind
	for _, v := range crd.Spec.Versions {
		if v.Served {
			kinds = append(kinds, Kind{
				GVK: schema.GroupVersionKind{
					Group:   crd.Spec.Group,
					Version: v.Name,
					Kind:    crd.Spec.Names.Kind,
				},
				Resource:          crd.Spec.Names.Plural,
				Namespaced:        crd.Spec.Scope == apiextensionsv1.NamespaceScoped,
				StatusSubresource: v.Subresources != nil && v.Subresources.Status != nil,
				validation:        v.Schema,
			})
		}
	}
	return kinds
}

// clusterScoped are the built-in kinds without a namespace, which their Go types do
// not show.
const clusterScoped = `CertificateSigningRequest ClusterRole ClusterRoleBinding ClusterTrustBundle ComponentStatus
	CSIDriver CSINode DeviceClass DeviceTaintRule FlowSchema IngressClass IPAddress MutatingAdmissionPolicy
	MutatingAdmissionPolicyBinding MutatingWebhookConfiguration Namespace Node PersistentVolume PriorityClass
	PriorityLevelConfiguration ResourcePoolStatusRequest ResourceSlice RuntimeClass ServiceCIDR StorageClass StorageVersion
	StorageVersionMigration ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration
	VolumeAttachment VolumeAttributesClass`

// BuiltIn returns Kubernetes' own kinds of a group and version.
func BuiltIn(gv schema.GroupVersion) []Kind {
	var kinds []Kind
	for name, t := range scheme.Scheme.KnownTypes(gv) {
		if _, ok := t.FieldByName("ObjectMeta"); !ok {
			continue
		}
		plural, _ := meta.UnsafeGuessKindToResource(gv.WithKind(name))
		status, ok := t.FieldByName("Status")
		kinds = append(kinds, Kind{
			GVK: gv.WithKind(name), Resource: plural.Resource,
			Namespaced:        !slices.Contains(strings.Fields(clusterScoped), name),
			StatusSubresource: ok && status.Type.Kind() == reflect.Struct,
		})
	}
	return kinds
}

// Target is what a request's path names.
type Target struct {
	Resource                     schema.GroupVersionResource
	Namespace, Name, Subresource string
}

// ParsePath reports false for a path that names no resource.
func ParsePath(path string) (t Target, ok bool) {
	parts := strings.Split(strings.Trim(path, "/"), "/")
	switch {
	case parts[0] == "api" && len(parts) > 2:
		t.Resource.Version, parts = parts[1], parts[2:]
	case parts[0] == "apis" && len(parts) > 3:
		t.Resource.Group, t.Resource.Version, parts = parts[1], parts[2], parts[3:]
	default:
		return t, false
	}
	if parts[0] == "namespaces" && len(parts) > 2 && parts[2] != "status" && parts[2] != "finalize" {
		t.Namespace, parts = parts[1], parts[2:]
	}
	parts = append(parts, "", "")
	t.Resource.Resource, t.Name, t.Subresource = parts[0], parts[1], parts[2]
	return t, true
}

// Decode reads an object in JSON or YAML, or a built-in one in protobuf.
func Decode(contentType string, body []byte) (*unstructured.Unstructured, error) {
	u := new(unstructured.Unstructured)
	if strings.HasPrefix(contentType, runtime.ContentTypeProtobuf) {
		typed, _, err := scheme.Codecs.UniversalDeserializer().Decode(body, nil, nil)
		if err == nil {
			u.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
		}
		return u, err
	}
	if json.Unmarshal(body, &u.Object) == nil {
		return u, nil
	}
	body, err := yaml.YAMLToJSON(body)
	if err == nil {
		err = json.Unmarshal(body, &u.Object)
	}
	return u, err
}
