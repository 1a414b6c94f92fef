package main

import (
	"fmt"
	"strings"
)

const apiDir = "api/shop/v1"

const goPackage = `// +k8s:deepcopy-gen=package
// +groupName=shop.example.com
package v1
`

const goKind = `package v1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// +genclient
// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object
// +kubebuilder:subresource:status

// Widget is something that the shop sells.
type Widget struct {
	metav1.TypeMeta   'json:",inline"'
	metav1.ObjectMeta 'json:"metadata,omitempty"'

	Spec   WidgetSpec   'json:"spec"'
	Status WidgetStatus 'json:"status,omitempty"'
}

// WidgetSpec is the wanted state.
// +kubebuilder:validation:XValidation:rule="!has(self.replicas) || self.replicas < 100"
type WidgetSpec struct {
	// +kubebuilder:validation:Minimum=0
	Replicas  *int32                      'json:"replicas,omitempty"'
	Data      map[string]string           'json:"data,omitempty"'
	Resources corev1.ResourceRequirements 'json:"resources,omitempty"'
}

// WidgetStatus is the observed state.
type WidgetStatus struct {
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition 'json:"conditions,omitempty"'
}

// +k8s:deepcopy-gen:interfaces=k8s.io/apimachinery/pkg/runtime.Object
type WidgetList struct {
	metav1.TypeMeta 'json:",inline"'
	metav1.ListMeta 'json:"metadata,omitempty"'
	Items           []Widget 'json:"items"'
}
`

// goKinds returns an API package of n kinds, each of which uses a core/v1 type and has a CEL rule.
func goKinds(n int) map[string]string {
	files := map[string]string{apiDir + "/doc.go": goPackage}
	for i := range n {
		rename := strings.NewReplacer("'", "`", "Widget", fmt.Sprint("Widget", i))
		files[fmt.Sprintf("%s/widget%d.go", apiDir, i)] = rename.Replace(goKind)
	}
	return files
}

const crd = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadget%[1]ds.shop.example.com}
spec:
  group: shop.example.com
  names: {kind: Gadget%[1]d, plural: gadget%[1]ds}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec: %[2]s
`

// crds returns n CRDs of 40 nested objects each, no two of them alike.
func crds(n int) map[string]string {
	files := map[string]string{}
	for i := range n {
		files[fmt.Sprintf("crds/gadget%d.yaml", i)] = fmt.Sprintf(crd, i, schema(fmt.Sprint("g", i), 3))
	}
	return files
}

func schema(name string, depth int) string {
	properties := []string{
		fmt.Sprintf("%sName: {type: string, description: The name of %[1]s.}", name),
		"size: {type: integer, format: int32}",
		"mode: {type: string, enum: [Fast, Slow]}",
		"tags: {type: array, items: {type: string}}",
	}
	if depth > 0 {
		for _, child := range []string{"left", "middle", "right"} {
			properties = append(properties, child+": "+schema(name+child[:1], depth-1))
		}
	}
	return "{type: object, properties: {" + strings.Join(properties, ", ") + "}}"
}
