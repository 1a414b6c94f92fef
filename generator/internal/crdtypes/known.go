package crdtypes

import (
	"slices"
	"strings"
)

// knownType is an existing Go type that can stand for a schema.
type knownType struct {
	pkg, name string
	inexact   bool
}

const (
	metaPackage    = "k8s.io/apimachinery/pkg/apis/meta/v1"
	runtimePackage = "k8s.io/apimachinery/pkg/runtime"

	// quantityPattern is what controller-gen writes for a resource.Quantity.
	quantityPattern = `^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$`
)

var (
	rawJSON       = knownType{pkg: runtimePackage, name: "RawExtension"}
	objectMeta    = knownType{pkg: metaPackage, name: "ObjectMeta"}
	condition     = knownType{pkg: metaPackage, name: "Condition"}
	labelSelector = knownType{pkg: metaPackage, name: "LabelSelector"}
	quantity      = knownType{pkg: "k8s.io/apimachinery/pkg/api/resource", name: "Quantity"}
	// These drop fractions of a second, stop at 32 bits, and round integers past 53 bits.
	timestamp   = knownType{pkg: metaPackage, name: "Time", inexact: true}
	intOrString = knownType{pkg: "k8s.io/apimachinery/pkg/util/intstr", name: "IntOrString", inexact: true}
	number      = knownType{name: "float64", inexact: true}
)

// recognize returns the existing type that has a schema's shape, if there is one.
func recognize(s *schema, preserved bool) (knownType, bool) {
	switch {
	case s.XIntOrString && s.Pattern == quantityPattern && len(s.Enum) == 0:
		return quantity, true
	case s.XIntOrString:
		return intOrString, true
	}
	switch s.Type {
	case "":
		return rawJSON, true
	case "boolean":
		return knownType{name: "bool"}, true
	case "number":
		return number, true
	case "integer":
		if isInt32(s) {
			return knownType{name: "int32"}, true
		}
		return knownType{name: "int64"}, true
	case "string":
		// A pattern may ask for another spelling than that of metav1.Time.
		if isTime(s) && s.Pattern == "" && len(s.Enum) == 0 {
			return timestamp, true
		}
		return knownType{name: "string"}, len(s.Enum) == 0 && s.Format != "byte"
	case "object":
		switch values := s.AdditionalProperties; {
		case preserved:
			return rawJSON, len(s.Properties) == 0 && (values == nil || values.Schema == nil)
		case isCondition(s):
			return condition, true
		case isLabelSelector(s):
			return labelSelector, true
		}
	}
	return knownType{}, false
}

func isTime(s *schema) bool { return strings.ReplaceAll(s.Format, "-", "") == "datetime" }

// plain reports whether a schema is of a type, with nothing that widens it.
func plain(s *schema, typ string) bool {
	return s.Type == typ && !s.Nullable && !s.XIntOrString && !s.XEmbeddedResource && !preserves(s)
}

// hasExactly reports whether an object has the given properties of the given types and no others.
// The standard types write their required fields always and drop the other ones when empty, so these must agree too.
func hasExactly(s *schema, types map[string]string, required ...string) bool {
	if len(s.Properties) != len(types) || s.AdditionalProperties != nil || s.XEmbeddedResource {
		return false
	}
	for key, typ := range types {
		if !plain(new(s.Properties[key]), typ) || slices.Contains(s.Required, key) != slices.Contains(required, key) {
			return false
		}
	}
	return true
}

func isCondition(s *schema) bool {
	return hasExactly(s, map[string]string{
		"type": "string", "status": "string", "reason": "string", "message": "string",
		"lastTransitionTime": "string", "observedGeneration": "integer",
	}, "type", "status", "reason", "message", "lastTransitionTime") && isTime(new(s.Properties["lastTransitionTime"]))
}

func isLabelSelector(s *schema) bool {
	if !hasExactly(s, map[string]string{"matchLabels": "object", "matchExpressions": "array"}) {
		return false
	}
	labels, requirement := s.Properties["matchLabels"].AdditionalProperties, s.Properties["matchExpressions"].Items.Schema
	return labels != nil && labels.Schema != nil && plain(labels.Schema, "string") && plain(requirement, "object") &&
		hasExactly(requirement, map[string]string{
			"key":      "string",
			"operator": "string",
			"values":   "array",
		}, "key", "operator") &&
		plain(requirement.Properties["values"].Items.Schema, "string")
}
