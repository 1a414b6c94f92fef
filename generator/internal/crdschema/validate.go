package crdschema

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"
	labels "k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ctrlgen/ctrlgen/generator/internal/crddiff"
	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
)

// Refusals returns what the API server would answer to the creation of a CRD.
func Refusals(def *apiextensionsv1.CustomResourceDefinition) (field.ErrorList, error) {
	defaulted := *def // defaulting sets only fields of the top two structs
	apiextensionsv1.SetDefaults_CustomResourceDefinition(&defaulted)
	var internal apiextensions.CustomResourceDefinition
	err := apiextensionsv1.Convert_v1_CustomResourceDefinition_To_apiextensions_CustomResourceDefinition(&defaulted, &internal, nil)
	if err != nil {
		return nil, err
	}
	return validation.ValidateCustomResourceDefinition(context.Background(), &internal), nil
}

var versionPath = regexp.MustCompile(`^spec\.versions\[(\d+)\]`)

// validate reports the server's refusals at the Go that caused them. The server looks at defaults only once the structure
// is sound, and at CEL only once all else is. So what it refuses is taken out of a copy, and it is asked again.
func (b *builder) validate(def definition) error {
	const stages = 4
	for round := range stages {
		refusals, err := Refusals(def.CustomResourceDefinition)
		if err != nil || len(refusals) == 0 {
			return err
		}
		if round == 0 {
			def.CustomResourceDefinition = def.DeepCopy()
		}
		var repairs []func()
		for _, refusal := range withoutTotals(refusals) {
			first, end := 0, len(def.Kinds) // the server lifts what all versions share out of them
			if m := versionPath.FindStringSubmatch(refusal.Field); m != nil {
				first, _ = strconv.Atoi(m[1])
				end = first + 1
			}
			_, path, inSchema := strings.Cut(refusal.Field, ".openAPIV3Schema")
			if !inSchema {
				b.reportOutsideSchema(def.Kinds[first], refusal)
				continue
			}
			for i := first; i < end; i++ {
				root := def.Spec.Versions[i].Schema.OpenAPIV3Schema
				at := b.locate(def.Kinds[i], root, path)
				if aboutItems(refusal) {
					at = b.toList(def.Kinds[i], root, at)
				}
				if !follows(refusal, def.broken, round > 0) {
					b.reportInSchema(at, refusal)
				}
				if repair := repairFor(at, refusal); repair != nil {
					repairs = append(repairs, func() { crddiff.EditAt(root, at.steps, repair) })
				}
			}
		}
		if len(repairs) == 0 {
			break
		}
		for _, repair := range repairs {
			repair()
		}
	}
	return nil
}

// withoutTotals drops what the server says about the cost of all rules together, where it says more: the total, if it names
// the rules that add up to it, and those, if one is too costly alone.
func withoutTotals(refusals field.ErrorList) field.ErrorList {
	says := func(text string) func(*field.Error) bool {
		return func(refusal *field.Error) bool { return strings.Contains(refusal.Detail, text) }
	}
	if slices.ContainsFunc(refusals, says("contributed to")) {
		refusals = slices.DeleteFunc(refusals, says("cost total for entire"))
	}
	if slices.ContainsFunc(refusals, says("cost exceeds budget")) {
		refusals = slices.DeleteFunc(refusals, says("contributed to"))
	}
	return refusals
}

// follows reports whether a refusal may be due to what was left out for another fault: a field, or a default or a list type.
func follows(refusal *field.Error, broken, repaired bool) bool {
	says := func(text string) bool { return strings.Contains(refusal.Detail, text) }
	return (broken || repaired) && says("type information") ||
		broken &&
			(says("undefined field") || says("unknown fields") || says("scalar type") || says("names of item properties")) ||
		repaired && (says("must have a default") || says("uncorrelatable"))
}

// aboutItems reports whether a refusal stands at the items of a list, and is due to the list's type.
func aboutItems(refusal *field.Error) bool {
	return slices.ContainsFunc(
		[]string{
			"parent array's",
			"as item of a list",
			"property is in x-kubernetes-list-map-keys",
			"nullable when x-kubernetes-list-type",
		},
		func(text string) bool { return strings.Contains(refusal.Detail, text) },
	)
}

// repairFor returns the edit that makes a refusal go away and brings no other, or nil.
func repairFor(at location, refusal *field.Error) func(*props) {
	switch {
	case at.ofList:
		return func(s *props) { s.XListType, s.XListMapKeys = nil, nil }
	case at.keyword == "default":
		return func(s *props) { s.Default = nil }
	case at.keyword == "pattern":
		return func(s *props) { s.Pattern = "" }
	case at.keyword == "uniqueItems":
		return func(s *props) { s.UniqueItems = false }
	case at.keyword == "type" && refusal.Type == field.ErrorTypeRequired && !at.schema.XEmbeddedResource:
		return func(s *props) { s.XPreserveUnknownFields = new(true) }
	}
	return nil
}

var indexInPath = regexp.MustCompile(`(?:additionalPrinterColumns|selectableFields)\[(\d+)\]`)

func (b *builder) reportOutsideSchema(kind *model.Kind, refusal *field.Error) {
	pos, what, remedy := kind.Pos(), "the CRD of "+kind.Name, "give the kind a name of at most 59 letters and digits, or set one with +ctrlgen:kind"
	switch {
	case refusal.Field == "spec.group" || refusal.Field == "spec.version" || strings.HasSuffix(refusal.Field, "].name") && !indexInPath.MatchString(refusal.Field):
		if !kind.Package.Faulty {
			b.errorf(kind.Package.GroupPos, "the API server refuses the group %q: %s", kind.Package.Group, refusal.Detail).
				Fix("use a name such as shop.example.com; for an aggregated API, which needs no CRDs, put `skip: [crd]` in ctrlgen.yaml")
		}
		return
	case refusal.Field != "spec.names.kind" && strings.Contains(refusal.Field, "name") && len(labels.IsDNS1035Label(strings.ToLower(kind.Kind))) > 0:
		return // the other names come from the kind's
	case refusal.Field == "metadata.name":
		if kind.Package.Faulty {
			return
		}
		remedy = "the plural and the group, joined by a dot, must be a domain name of at most 253 characters"
	}
	for _, cause := range [][2]string{
		{"additionalPrinterColumns", "kubebuilder:printcolumn"}, {"selectableFields", "kubebuilder:selectablefield"},
		{"scale", "kubebuilder:subresource:scale"}, {"deprecationWarning", "kubebuilder:deprecatedversion"},
		{"metadata.annotations", "kubebuilder:metadata"}, {"metadata.labels", "kubebuilder:metadata"},
		{"shortNames", "kubebuilder:resource"}, {"categories", "kubebuilder:resource"}, {"singular", "kubebuilder:resource"},
	} {
		if found := sound(kind.Decl.Markers, cause[1]); len(found) > 0 && strings.Contains(refusal.Field, cause[0]) {
			index := 0
			if m := indexInPath.FindStringSubmatch(refusal.Field); m != nil {
				index, _ = strconv.Atoi(m[1])
			}
			pos, what = found[min(index, len(found)-1)].Pos, "+"+cause[1]+" on "+kind.Name
			remedy = "fix the marker; a sound one is " + marker.Lookup("+"+cause[1]).Usage()
		}
	}
	name := refusal.Field[strings.LastIndexByte(strings.Split(refusal.Field, "[api-")[0], '.')+1:]
	b.errorf(pos, "the API server refuses %s: %s: %s", what, name, detail(refusal)).Fix("%s", remedy)
}

// sound returns the markers of the given names that parse, and so have had their effect.
func sound(markers marker.List, names ...string) marker.List {
	var found marker.List
	for _, name := range names {
		for _, m := range markers {
			if entry := marker.Lookup(m.Text); entry != nil && entry.Name == name {
				if _, fault := entry.Parse(m.Text); fault == nil {
					found = append(found, m)
				}
			}
		}
	}
	return found
}
