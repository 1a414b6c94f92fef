package memserver

import (
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/api/validation/path"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/ctrlgen/ctrlgen/internal/shared/manifest"
)

// What the Go types of the built-in kinds do not show.
const (
	clusterScoped = `CertificateSigningRequest ClusterRole ClusterRoleBinding ClusterTrustBundle ComponentStatus
	CSIDriver CSINode DeviceClass DeviceTaintRule FlowSchema IngressClass IPAddress MutatingAdmissionPolicy
	MutatingAdmissionPolicyBinding MutatingWebhookConfiguration Namespace Node PersistentVolume PriorityClass
	PriorityLevelConfiguration ResourcePoolStatusRequest ResourceSlice RuntimeClass ServiceCIDR StorageClass StorageVersion
	StorageVersionMigration ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration
	VolumeAttachment VolumeAttributesClass`

	// reviews are questions to a server's authentication and authorization.
	reviews = `LocalSubjectAccessReview SelfSubjectAccessReview SelfSubjectReview SelfSubjectRulesReview SubjectAccessReview TokenReview`

	// withGeneration count their generations. The others stay at 0.
	withGeneration = `CronJob DaemonSet Deployment DeviceClass DeviceTaintRule EndpointSlice FlowSchema Ingress IngressClass
	Job MutatingAdmissionPolicy MutatingAdmissionPolicyBinding MutatingWebhookConfiguration NetworkPolicy Pod
	PodDisruptionBudget PodTemplate PriorityClass PriorityLevelConfiguration ReplicaSet ReplicationController ResourceSlice
	StatefulSet ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration`

	// conditionallyUpdated refuse an update that names no resource version, as custom kinds do.
	conditionallyUpdated = `ClusterTrustBundle CSIDriver CSINode CSIStorageCapacity Lease LeaseCandidate
	MutatingAdmissionPolicy MutatingAdmissionPolicyBinding MutatingWebhookConfiguration PodDisruptionBudget RuntimeClass
	ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration VolumeAttachment`

	// freelyNamed may have names that are no DNS names, such as system:viewer.
	freelyNamed = `CertificateSigningRequest ClusterRole ClusterRoleBinding ClusterTrustBundle CSIDriver Event IPAddress
	LeaseCandidate PersistentVolume PodDisruptionBudget Role RoleBinding StorageVersion`

	// freelyFinalized take a finalizer with no domain, as custom kinds do.
	freelyFinalized = `Lease LeaseCandidate MutatingAdmissionPolicy MutatingAdmissionPolicyBinding MutatingWebhookConfiguration
	RuntimeClass ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration`
)

// BuiltIn returns Kubernetes' own kinds of a group and version.
func BuiltIn(gv schema.GroupVersion) []Kind {
	var kinds []Kind
	for name, t := range scheme.Scheme.KnownTypes(gv) {
		if _, ok := t.FieldByName("ObjectMeta"); !ok {
			continue
		}
		plural, _ := meta.UnsafeGuessKindToResource(gv.WithKind(name))
		status, ok := t.FieldByName("Status")
		kind := Kind{
			GVK:               gv.WithKind(name),
			Resource:          plural.Resource,
			StatusSubresource: ok && status.Type.Kind() == reflect.Struct,
		}
		kind.Namespaced = !kind.is(clusterScoped)
		kind.selectable, _ = manifest.BuiltInSelectableFields(kind.GVK)
		kinds = append(kinds, kind)
	}
	return kinds
}

// is reports whether k is built in, and among the names.
func (k Kind) is(names string) bool {
	return !k.isCustom() && slices.Contains(strings.Fields(names), k.GVK.Kind)
}

func (k Kind) hasGeneration() bool { return k.isCustom() || k.is(withGeneration) }

func (k Kind) needsVersionToUpdate() bool { return k.isCustom() || k.is(conditionallyUpdated) }

func (k Kind) validateName() validation.ValidateNameFunc {
	switch {
	case k.is(freelyNamed):
		return path.ValidatePathSegmentName //nolint:staticcheck // v0.34 has no replacement.
	case k.is("Namespace StatefulSet"):
		return validation.NameIsDNSLabel
	case k.is("Service"):
		return validation.NameIsDNS1035Label
	}
	return validation.NameIsDNSSubdomain
}
