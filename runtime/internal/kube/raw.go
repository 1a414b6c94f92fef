package kube

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/ctrlgen/ctrlgen/runtime/internal/guard"
)

// Raw is one object as the server sent it.
type Raw struct {
	data  []byte
	proto bool
}

// RawJSON returns the Raw of an object that came in another way than as a reply.
func RawJSON(data []byte) Raw { return Raw{data: data} }

// protoMagic precedes a runtime.Unknown, whose field 2 holds the object.
const protoMagic = "k8s\x00"

func unwrap(body []byte) Raw {
	if envelope, ok := bytes.CutPrefix(body, []byte(protoMagic)); ok {
		return Raw{data: protoField(envelope, 2), proto: true}
	}
	return Raw{data: body}
}

// isStatus reports whether a reply is a metav1.Status, not an object.
func isStatus(body []byte) bool {
	if envelope, ok := bytes.CutPrefix(body, []byte(protoMagic)); ok {
		return string(protoField(protoField(envelope, 1), 2)) == "Status"
	}
	return jsonString(jsonMember(body, "kind").value) == "Status" && unwrap(body).Identity().Key.Name == ""
}

// Identity says which version of which object something is.
type Identity struct {
	Key     Key
	UID     types.UID
	Version string
}

// IdentityOf returns the identity of obj.
func IdentityOf(obj metav1.Object) Identity {
	return Identity{Key: KeyOf(obj), UID: obj.GetUID(), Version: obj.GetResourceVersion()}
}

// Identity reads the identity, at a small part of the cost of Decode.
func (r Raw) Identity() (id Identity) {
	if r.proto {
		for number, value := range protoFields(protoField(r.data, 1)) {
			switch number {
			case 1:
				id.Key.Name = string(value)
			case 3:
				id.Key.Namespace = string(value)
			case 5:
				id.UID = types.UID(value)
			case 6:
				id.Version = string(value)
			}
		}
		return id
	}
	for part := range jsonParts(jsonMember(r.data, "metadata").value) {
		switch string(part.name) {
		case "name":
			id.Key.Name = jsonString(part.value)
		case "namespace":
			id.Key.Namespace = jsonString(part.value)
		case "uid":
			id.UID = types.UID(jsonString(part.value))
		case "resourceVersion":
			id.Version = jsonString(part.value)
		}
	}
	return id
}

// Digest tells two encodings of an object apart.
func (r Raw) Digest() uint32 { return crc32.ChecksumIEEE(bytes.TrimSpace(r.data)) }

// Object is a decoded object, and what its Go value does not hold.
type Object struct {
	// Value has no managedFields. If Err is set, it holds only metadata and is
	// a *metav1.PartialObjectMetadata.
	Value Typed
	// Err says why the object does not decode into the resource's type.
	Err error
	// Status is the status as JSON, with the fields that the Go type lacks. It
	// is "null" if there is none, and nil if the object did not come as JSON.
	// It shares the memory of the Raw.
	Status []byte
	// Digest is that of the Raw, if the object was decoded here.
	Digest uint32
	// SpecDigest tells two specs apart, an absent one too. It is 0 unless the object was decoded here, from JSON.
	SpecDigest uint32

	managed     []metav1.ManagedFieldsEntry
	managedJSON []byte
}

// Wrap returns the Object for a value that somebody else decoded.
func Wrap(value Typed) *Object {
	return &Object{Value: value, managed: value.GetManagedFields()}
}

// AppliedFields returns, as FieldsV1 JSON, what manager owns through
// server-side apply. It is nil if there is nothing.
func (o *Object) AppliedFields(manager string) []byte {
	applied := func(by, operation, subresource string) bool {
		return by == manager && operation == string(metav1.ManagedFieldsOperationApply) && subresource == ""
	}
	for _, entry := range o.managed {
		if applied(entry.Manager, string(entry.Operation), entry.Subresource) && entry.FieldsV1 != nil {
			return FieldsJSON(entry)
		}
	}
	for entry := range jsonParts(o.managedJSON) {
		text := func(name string) string { return jsonString(jsonMember(entry.value, name).value) }
		if applied(text("manager"), text("operation"), text("subresource")) {
			return bytes.Clone(jsonMember(entry.value, "fieldsV1").value)
		}
	}
	return nil
}

// Decode decodes the object into the type of res. It never returns nil.
func (r Raw) Decode(res Resource) *Object {
	obj := &Object{Value: reflect.New(res.Type.Elem()).Interface().(Typed), Digest: r.Digest()}
	// A type's own UnmarshalJSON is user code.
	value, stack := guard.Call(func() { obj.Err = r.decode(obj) })
	if stack != nil {
		obj.Err = fmt.Errorf("panic: %v", value)
	}
	if obj.Err != nil {
		obj.Value = r.Metadata()
	}
	obj.managed = obj.Value.GetManagedFields()
	obj.Value.SetManagedFields(nil)
	obj.Value.GetObjectKind().SetGroupVersionKind(res.GroupVersionKind())
	return obj
}

func (r Raw) decode(obj *Object) error {
	if r.proto {
		message, ok := obj.Value.(interface{ Unmarshal([]byte) error })
		if !ok {
			return errors.New("the server sent protobuf for a type that has none")
		}
		return message.Unmarshal(r.data)
	}
	data := r.data
	obj.Status, obj.SpecDigest = []byte("null"), 1
	for part := range jsonParts(r.data) {
		switch string(part.name) {
		case "spec":
			obj.SpecDigest += crc32.ChecksumIEEE(part.value)
		case "status":
			obj.Status = part.value
		case "metadata":
			// managedFields is often half of an object: spare the decoder.
			if managed := jsonMember(part.value, "managedFields"); managed.value != nil {
				end := part.to - len(part.value) + managed.to
				obj.managedJSON = managed.value
				data = slices.Concat(r.data[:end-len(managed.value)], []byte("null"), r.data[end:])
			}
		}
	}
	if loose, ok := obj.Value.(*unstructured.Unstructured); ok {
		// Its own decoder insists on a kind, which the items of a built-in list lack.
		return json.Unmarshal(data, &loose.Object)
	}
	return json.Unmarshal(data, obj.Value)
}

// Metadata salvages what it can, also of an object that does not decode.
func (r Raw) Metadata() *metav1.PartialObjectMetadata {
	var partial metav1.PartialObjectMetadata
	if r.proto {
		_ = partial.ObjectMeta.Unmarshal(protoField(r.data, 1))
	} else {
		_ = json.Unmarshal(jsonMember(r.data, "metadata").value, &partial.ObjectMeta)
	}
	id := r.Identity()
	partial.Namespace, partial.Name = id.Key.Namespace, id.Key.Name
	partial.UID, partial.ResourceVersion = id.UID, id.Version
	return &partial
}
