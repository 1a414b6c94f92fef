package resolve

import (
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/model"
)

const crdPackage = "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

// builtinGroup is an API group of k8s.io/api whose objects are stored.
type builtinGroup struct {
	dir, name string
	// versions are those of any release that a project may have.
	versions string
	// common are the kinds of its version v1 that a bare name most likely means.
	common string
}

func builtinGroups() []builtinGroup {
	return []builtinGroup{
		{"admissionregistration", "admissionregistration.k8s.io", "v1 v1alpha1 v1beta1", ""},
		{"apiserverinternal", "internal.apiserver.k8s.io", "v1alpha1", ""},
		{"apps", "apps", "v1 v1beta1 v1beta2", "DaemonSet Deployment ReplicaSet StatefulSet"},
		{"autoscaling", "autoscaling", "v1 v2 v2beta1 v2beta2", ""},
		{"batch", "batch", "v1 v1beta1", "CronJob Job"},
		{"certificates", "certificates.k8s.io", "v1 v1alpha1 v1beta1", ""},
		{"coordination", "coordination.k8s.io", "v1 v1alpha2 v1beta1", "Lease"},
		{
			"core",
			"core",
			"v1",
			"ConfigMap Namespace Node PersistentVolume PersistentVolumeClaim Pod Secret Service ServiceAccount",
		},
		{"discovery", "discovery.k8s.io", "v1 v1beta1", "EndpointSlice"},
		{"events", "events.k8s.io", "v1 v1beta1", ""},
		{"extensions", "extensions", "v1beta1", ""},
		{"flowcontrol", "flowcontrol.apiserver.k8s.io", "v1 v1beta1 v1beta2 v1beta3", ""},
		{"lifecycle", "lifecycle.k8s.io", "v1alpha1", ""},
		{"networking", "networking.k8s.io", "v1 v1beta1", "Ingress NetworkPolicy"},
		{"node", "node.k8s.io", "v1 v1alpha1 v1beta1", ""},
		{"policy", "policy", "v1 v1beta1", "PodDisruptionBudget"},
		{"rbac", "rbac.authorization.k8s.io", "v1 v1alpha1 v1beta1", "ClusterRole ClusterRoleBinding Role RoleBinding"},
		{"resource", "resource.k8s.io", "v1 v1alpha3 v1beta1 v1beta2", ""},
		{"scheduling", "scheduling.k8s.io", "v1 v1alpha1 v1alpha2 v1alpha3 v1beta1", ""},
		{"storage", "storage.k8s.io", "v1 v1alpha1 v1beta1", "StorageClass"},
		{"storagemigration", "storagemigration.k8s.io", "v1 v1alpha1 v1beta1", ""},
	}
}

// builtinPackage returns the import path of a built-in group's version, or "".
func builtinPackage(group, version string) string {
	if version == "v1" && (group == "apiextensions" || group == "apiextensions.k8s.io") {
		return crdPackage
	}
	for _, g := range builtinGroups() {
		if (group == g.dir || group == g.name) && slices.Contains(strings.Fields(g.versions), version) {
			return model.BuiltinModule + g.dir + "/" + version
		}
	}
	return ""
}

// builtinVersions returns each built-in group and version as a marker spells it.
func builtinVersions() []string {
	all := []string{"apiextensions.k8s.io/v1"}
	for _, g := range builtinGroups() {
		for version := range strings.FieldsSeq(g.versions) {
			all = append(all, g.name+"/"+version)
		}
	}
	return all
}

// commonKinds returns well-known kinds as a marker spells them. They serve only as suggestions.
func commonKinds() []string {
	var all []string
	for _, g := range builtinGroups() {
		for kind := range strings.FieldsSeq(g.common) {
			all = append(all, g.name+"/v1."+kind)
		}
	}
	return all
}
