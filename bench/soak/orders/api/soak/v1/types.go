// Package v1 is the API of the soak's controller.
//
// +groupName=soak.example.com
package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Order asks for some ConfigMaps, a Secret with a password, and a record in a store outside the cluster.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
type Order struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   OrderSpec   `json:"spec"`
	Status OrderStatus `json:"status,omitzero"`
}

// OrderSpec is what is ordered.
type OrderSpec struct {
	// Parts is the number of ConfigMaps.
	Parts int32 `json:"parts"`
	// Text goes into each of them, and into the record.
	Text string `json:"text"`
	// Suffix follows the text in each ConfigMap. Only a default that the soak adds to the CRD sets it.
	Suffix string `json:"suffix,omitempty"`
	// Hasty has the record made before its ID is saved.
	Hasty bool `json:"hasty,omitempty"`
	// Padding is the length of the status's padding.
	Padding int32 `json:"padding,omitempty"`
	// Due is any string to the server, so an order can be made that does not decode.
	Due *metav1.Duration `json:"due,omitempty"`
}

// OrderStatus is what became of an order.
type OrderStatus struct {
	// RecordID is chosen at random, so the record is lost if this field is.
	RecordID           string `json:"recordID,omitempty"`
	ObservedGeneration int64  `json:"observedGeneration,omitempty"`
	Padding            string `json:"padding,omitempty"`
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// OrderList is a list of orders.
//
// +kubebuilder:object:root=true
type OrderList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Order `json:"items"`
}
