package manifest

import (
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	nameField      = "metadata.name"
	namespaceField = "metadata.namespace"
)

// SelectableFields returns the fields that a field selector may name for one version of a CRD.
func SelectableFields(crd *apiextensionsv1.CustomResourceDefinition, version string) []string {
	fields := []string{nameField}
	if crd.Spec.Scope != apiextensionsv1.ClusterScoped {
		fields = append(fields, namespaceField)
	}
	for _, v := range crd.Spec.Versions {
		if v.Name == version {
			for _, field := range v.SelectableFields {
				fields = append(fields, strings.TrimPrefix(field.JSONPath, "."))
			}
		}
	}
	return fields
}

// BuiltInSelectableFields is SelectableFields for one of Kubernetes' own kinds, as of 1.37. An older server may take
// fewer. It reports false for an alpha or beta version, whose fields change from release to release.
func BuiltInSelectableFields(kind schema.GroupVersionKind) (fields []string, known bool) {
	if strings.Contains(kind.Version, "alpha") || strings.Contains(kind.Version, "beta") {
		return nil, false
	}
	reference := func(prefix string) (fields []string) {
		for _, field := range []string{"apiVersion", "fieldPath", "kind", "name", "namespace", "resourceVersion", "uid"} {
			fields = append(fields, prefix+"."+field)
		}
		return fields
	}
	name, both := []string{nameField}, []string{nameField, namespaceField}
	// The server keeps these lists in code that is no library.
	switch kind.GroupKind().String() {
	case "Event":
		fields = slices.Concat(both, reference("involvedObject"), []string{"reason", "reportingComponent", "source", "type"})
	case "Event.events.k8s.io":
		fields = slices.Concat(both, reference("regarding"), []string{"reason", "reportingController", "type"})
	case "Namespace":
		fields = append(name, "status.phase")
	case "Node":
		fields = append(name, "spec.unschedulable")
	case "Pod":
		fields = append(both, "spec.host", "spec.hostNetwork", "spec.nodeName", "spec.restartPolicy", "spec.schedulerName",
			"spec.serviceAccountName", "status.nominatedNodeName", "status.phase", "status.podIP", "status.podIPs")
	case "ReplicationController":
		fields = append(both, "status.replicas")
	case "Secret":
		fields = append(both, "type")
	case "Service":
		fields = append(both, "spec.clusterIP", "spec.type")
	case "Job.batch":
		fields = append(both, "status.successful")
	case "CertificateSigningRequest.certificates.k8s.io", "ClusterTrustBundle.certificates.k8s.io":
		fields = append(name, "spec.signerName")
	case "PodCertificateRequest.certificates.k8s.io":
		fields = append(name, "spec.nodeName", "spec.podName", "spec.signerName")
	case "ResourceSlice.resource.k8s.io":
		fields = append(name, "spec.driver", "spec.nodeName", "spec.pool.name")
	default:
		fields = both
	}
	return fields, true
}
