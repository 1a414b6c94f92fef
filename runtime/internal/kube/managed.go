package kube

import (
	"bytes"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
)

// ManagedFields returns the entries that Value lacks.
func (o *Object) ManagedFields() []metav1.ManagedFieldsEntry {
	if o.managedJSON == nil {
		return o.managed
	}
	var entries []metav1.ManagedFieldsEntry
	_ = json.Unmarshal(o.managedJSON, &entries) // the server has checked them
	return entries
}

// KeepManagedFields returns ManagedFields for later, holding on to nothing else of the object.
func (o *Object) KeepManagedFields() func() []metav1.ManagedFieldsEntry {
	return (&Object{managed: o.managed, managedJSON: bytes.Clone(o.managedJSON)}).ManagedFields
}

// Holder is an entry of managedFields, in short.
type Holder struct {
	Manager   string
	Operation metav1.ManagedFieldsOperationType
	// Owners are the UIDs of the owner references that an Update entry holds.
	Owners []types.UID
	// Fields is the FieldsV1 JSON of an Update entry.
	Fields []byte
}

// Holders returns the entries that are not for a subresource.
func (o *Object) Holders() (holders []Holder) {
	for _, entry := range o.ManagedFields() {
		if entry.Subresource == "" {
			holders = append(holders, HolderOf(entry))
		}
	}
	return holders
}

// HolderOf sums up an entry.
func HolderOf(entry metav1.ManagedFieldsEntry) Holder {
	holder := Holder{Manager: entry.Manager, Operation: entry.Operation}
	if entry.Operation != metav1.ManagedFieldsOperationUpdate || entry.FieldsV1 == nil {
		return holder
	}
	holder.Fields = FieldsJSON(entry)
	references := jsonMember(jsonMember(holder.Fields, "f:metadata").value, "f:ownerReferences")
	var items map[string]any
	_ = json.Unmarshal(references.value, &items) // it fails if there are none
	for name := range items {
		var key struct {
			UID types.UID `json:"uid"`
		}
		if json.Unmarshal(bytes.TrimPrefix([]byte(name), []byte("k:")), &key) == nil {
			holder.Owners = append(holder.Owners, key.UID)
		}
	}
	return holder
}

// FieldsJSON returns the fields of an entry as FieldsV1 JSON, or nil if it has none.
func FieldsJSON(entry metav1.ManagedFieldsEntry) []byte {
	if entry.FieldsV1 == nil {
		return nil
	}
	// No other accessor is in every release of apimachinery. It fails only on malformed CBOR.
	fields, _ := entry.FieldsV1.MarshalJSON()
	if string(fields) == "null" {
		return nil
	}
	return fields
}
