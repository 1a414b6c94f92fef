package crdschema

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-tools/pkg/crd"
	crdmarkers "sigs.k8s.io/controller-tools/pkg/crd/markers"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
)

const celKeyword = "x-kubernetes-validations"

// reportInSchema names the user's field, or the type whose marker is at fault. The message leaves out the kind and the
// path to the field, so that a type which is used in many places is reported once.
func (b *builder) reportInSchema(at location, refusal *field.Error) {
	what, names := at.describe()
	where, remedy := at.own, at.remedy(refusal)
	if from, m, found := at.blame(names); found && editable(b.program, from.decl) {
		where, remedy = from, remedy+"\nthe marker is at "+b.show(m.Pos)
	} else if at.below != "" || found {
		if at.below != "" {
			what += at.below + " in "
		}
		remedy = "that part comes from a dependency: declare a type of your own with the fields that you need, or\n" + cutRemedy
		if strings.Contains(refusal.Detail, "cost") {
			remedy = "that rule comes from a dependency: bound the lists and maps that hold it with +kubebuilder:validation:MaxItems and MaxProperties"
		}
	}
	report := b.errorf(where.pos(), "the API server refuses %s%s: %s", what, where, detail(refusal))
	report.Fix("%s", remedy)
	if at.keyword == "default" { // the Go type may have refused it already
		report.UnlessErrorAt(report.Pos)
	}
}

// describe returns the words for the keyword, and the markers that set it.
func (at location) describe() (what string, names []string) {
	validation := func(names ...string) (all []string) {
		for _, name := range names {
			all = append(all, "kubebuilder:validation:"+name, crdmarkers.ValidationItemsPrefix+name)
		}
		return all
	}
	switch {
	case at.ofList:
		return "the list type of ", []string{"listType", "k8s:listType"}
	case at.keyword == "default":
		return "the default of ", []string{"kubebuilder:default", "default"}
	case at.keyword == "pattern":
		return "the pattern of ", validation("Pattern")
	case at.keyword == celKeyword:
		return "a CEL rule of ", append(validation("XValidation", "ExactlyOneOf", "AtMostOneOf", "AtLeastOneOf"), "k8s:immutable")
	case at.keyword == "uniqueItems":
		return "the schema of ", validation("UniqueItems")
	}
	return "the schema of ", validation("EmbeddedResource", "XEmbeddedResource", "XIntOrString", "Type", "Schemaless")
}

var ruleIndex = regexp.MustCompile(`^\[(\d+)\]`)

// rule returns the CEL rule that the location is about, or an empty one.
func (at location) rule() apiextensionsv1.ValidationRule {
	if m := ruleIndex.FindStringSubmatch(at.rest); m != nil && at.keyword == celKeyword {
		if i, _ := strconv.Atoi(m[1]); i < len(at.schema.XValidations) {
			return at.schema.XValidations[i]
		}
	}
	return apiextensionsv1.ValidationRule{}
}

// blame finds the marker that has set the keyword.
func (at location) blame(names []string) (subject, marker.Marker, bool) {
	for _, from := range at.sources {
		for _, m := range sound(from.markers, names...) {
			if at.rule().Rule == "" || writes(m, at.rule()) {
				return from.subject, m, true
			}
		}
	}
	return subject{}, marker.Marker{}, false
}

// writes reports whether a rule comes from a marker. That of a choice is known by its message.
func writes(m marker.Marker, rule apiextensionsv1.ValidationRule) bool {
	var trial props
	entry := marker.Lookup(m.Text)
	parsed, _ := entry.Parse(m.Text)
	value, ok := parsed.(crd.SchemaMarker)
	if !ok || value.ApplyToSchema(nil, &trial) != nil || len(trial.XValidations) == 0 {
		return false
	}
	written := trial.XValidations[0]
	return written.Rule == rule.Rule || strings.HasSuffix(entry.Name, "OneOf") && written.Message == rule.Message
}

var undefinedField = regexp.MustCompile(`undefined field '([^']*)'`)

func (at location) remedy(refusal *field.Error) string {
	says := func(text string) bool { return strings.Contains(refusal.Detail, text) }
	keys := slices.Sorted(maps.Keys(at.schema.Properties))
	switch m := undefinedField.FindStringSubmatch(refusal.Detail); {
	case at.ofList && says("must have a default or be a required"):
		return "give the key's field `// +required` or a default"
	case at.ofList && says("names of item properties") && len(at.schema.Items.Schema.Properties) > 0:
		return "+listMapKey takes a JSON key of the items: " + strings.Join(
			slices.Sorted(maps.Keys(at.schema.Items.Schema.Properties)),
			", ",
		)
	case at.ofList:
		return "use +listType=set for scalars, and +listType=map with +listMapKey=KEY for structs, whose key is a required scalar; else +listType=atomic"
	case at.keyword == "default" && at.schema.Type == "string":
		return "give a default that passes the field's own rules, in quotes if it could be read as a number or a bool"
	case at.keyword == "default" && at.schema.Type == "object":
		return "remove the default, or give one that has the required keys and no unknown ones, as in {size: 1}"
	case at.keyword == "default":
		return "give a default of the field's type that passes its own rules"
	case at.keyword == "pattern":
		return "write it in the syntax of Go's regexp package, which has no lookahead and no backreferences"
	case at.keyword == "uniqueItems":
		return "use `// +listType=set` in its place"
	case says("cost"):
		return "bound what the rule reads, and the lists and maps around it, with +kubebuilder:validation:MaxItems, MaxLength and MaxProperties"
	case strings.ContainsAny(at.rule().Rule, curlyQuotes):
		return curlyRemedy
	case m != nil && diag.Closest(m[1], keys) != "":
		return "a rule names fields by their JSON keys: did you mean " + diag.Closest(m[1], keys) + "?"
	case says("type information"):
		return "CEL cannot read a value that has no schema: give it a Go type that is not free-form, or remove the rule"
	case says("uncorrelatable"):
		return "give the lists around it +listType=map, so that each item has an old value"
	case at.keyword == celKeyword:
		return "fix the rule: self is the value that the marker stands above, and its fields go by their JSON keys"
	case says("x-kubernetes-embedded-resource"):
		return "an embedded resource is an object: use a struct or runtime.RawExtension, or add `// +kubebuilder:validation:Type=object`"
	case at.keyword == "type" && refusal.Type == field.ErrorTypeRequired:
		return "a structural schema needs a type: add `// +kubebuilder:pruning:PreserveUnknownFields` or `// +kubebuilder:validation:Type=...`"
	case len(at.steps) == 0:
		return "move the marker from the kind to its spec"
	}
	return "change the markers that shape the field, or\n" + cutRemedy
}

// detail is the server's own wording, without the Go values that it prints for whole schemas and rules.
func detail(refusal *field.Error) string {
	text := strings.TrimPrefix(strings.TrimSpace(refusal.Detail), "in body ")
	text, _, _ = strings.Cut(text, "\nERROR: ") // CEL's further errors follow from its first
	text = strings.Replace(text, "ERROR: <input>:", "", 1)
	if text == "" {
		text = strings.ToLower(refusal.Type.String())
	}
	if _, key, found := strings.Cut(refusal.Field, ".default."); found && !strings.HasPrefix(text, key) {
		text = key + ": " + text
	}
	const longest = 80
	switch value := refusal.BadValue.(type) {
	case string, bool, int, int64, float64:
		if shown, _ := json.Marshal(value); value != "" && len(shown) < longest && !strings.Contains(text, string(shown)) {
			return fmt.Sprintf("%s: %s", shown, text)
		}
	}
	return text
}
