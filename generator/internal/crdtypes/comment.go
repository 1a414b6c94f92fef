package crdtypes

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// prose returns a description as the lines of a comment that no tool takes for more than text. The templates put
// "// " before each line, which rules out Go's directives.
func prose(description string) []string {
	description = strings.Map(func(c rune) rune {
		switch {
		case c == '\n' || c == '\r' || c == '\u0085' || c == '\u2028' || c == '\u2029':
			return '\n'
		case c == '\t' || unicode.IsPrint(c):
			return c
		case unicode.IsSpace(c):
			return ' '
		}
		return -1
	}, strings.ReplaceAll(description, "\r\n", "\n"))

	var lines []string
	for line := range strings.Lines(strings.TrimSpace(description)) {
		line = strings.TrimRight(line, " \t\n")
		// A marker or an old build constraint starts with +. Some readers first drop any slashes.
		text := strings.TrimLeft(line, " \t/")
		if strings.HasPrefix(text, "+") || strings.HasPrefix(text, "Code generated ") {
			line = line[:len(line)-len(text)] + `\` + text
		}
		if line != "" || lines[len(lines)-1] != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

// paragraphs joins the parts that have any lines, with an empty line between.
func paragraphs(parts ...[]string) []string {
	var lines []string
	for _, part := range parts {
		if len(lines) > 0 && len(part) > 0 {
			lines = append(lines, "")
		}
		lines = append(lines, part...)
	}
	return lines
}

// mergeMarkers returns the markers that say how server-side apply merges a list or a map.
func mergeMarkers(s *shape) []string {
	v := s.schema
	switch {
	case v == nil:
	case s.form == dictionary && isAtomic(v):
		return []string{"+mapType=atomic"}
	case s.form == list && v.XListType != nil && (*v.XListType == "set" || *v.XListType == "atomic"):
		return []string{"+listType=" + *v.XListType}
	case s.form == list && v.XListType != nil && *v.XListType == "map" && len(v.XListMapKeys) > 0 && v.Items != nil:
		markers := []string{"+listType=map"}
		for _, key := range v.XListMapKeys {
			if _, declared := v.Items.Schema.Properties[key]; !declared {
				return nil
			}
			if !isPlainWord(key) {
				key = strconv.Quote(key)
			}
			markers = append(markers, "+listMapKey="+key)
		}
		return markers
	}
	return nil
}

func isPlainWord(text string) bool {
	return text != "" && unicode.IsLetter([]rune(text)[0]) &&
		!strings.ContainsFunc(text, func(c rune) bool { return !isWordRune(c) })
}

func isAtomic(s *schema) bool { return s.XMapType != nil && *s.XMapType == "atomic" }

// defaultMarker returns the marker for a simple default. A list's key needs its default to be merged by it.
func defaultMarker(s *schema) []string {
	var value any
	if s.Default == nil || json.Unmarshal(s.Default.Raw, &value) != nil {
		return nil
	}
	const marker = "+kubebuilder:default="
	switch v := value.(type) {
	case string:
		return []string{marker + strconv.Quote(v)}
	case bool:
		return []string{marker + strconv.FormatBool(v)}
	case float64:
		if v == math.Trunc(v) && math.Abs(v) <= math.MaxInt32 {
			return []string{marker + strconv.Itoa(int(v))}
		}
	}
	return nil
}

func fieldComment(f *field) []string {
	s := f.shape
	description := s.schema.Description
	if core := s.core(); description == "" && core.form == leaf && core.schema != nil {
		description = core.schema.Description
	}
	presence := []string{"+optional"}
	if f.required {
		presence = []string{"+required"}
	}
	if s.nullable {
		presence = append(presence, "+nullable")
	}
	return slices.Concat(prose(description), presence, defaultMarker(s.schema), mergeMarkers(s))
}

func typeComment(s *shape) []string {
	summary := s.name + " is " + s.site.String() + "."
	var description, markers []string
	// Elsewhere the description is that of the field.
	if path, isElement := strings.CutSuffix(s.site.path, "[]"); isElement {
		summary = s.name + " is an element of " + s.site.kind.name() + path + "."
		description = prose(s.schema.Description)
	}
	if s.form == object && isAtomic(s.schema) {
		markers = append(markers, "+structType=atomic")
	}
	if s.open {
		markers = append(markers, preserveMarker)
	}
	return paragraphs([]string{summary}, description, markers)
}

const preserveMarker = "+kubebuilder:pruning:PreserveUnknownFields"

func kindComment(k *kind) []string {
	spec, name := &k.crd.Spec, k.root.name
	description := prose(k.root.schema.Description)
	var summary, deprecation []string
	if len(description) == 0 || !strings.HasPrefix(description[0], name+" ") {
		summary = []string{name + " is the kind " + k.name() + " of " + spec.Group + "/" + k.version().Name + "."}
	}
	if k.version().Deprecated {
		deprecation = []string{"The API server reports this version as deprecated."}
	}

	markers := []string{
		"+kubebuilder:object:root=true",
		"+kubebuilder:resource:path=" + spec.Names.Plural + ",scope=" + string(spec.Scope),
	}
	if k.hasStatusSubresource() && slices.ContainsFunc(k.root.fields, func(f *field) bool { return f.key == "status" }) {
		markers = append(markers, "+kubebuilder:subresource:status")
	}
	if subresources := k.version().Subresources; subresources != nil && subresources.Scale != nil {
		markers = append(markers, scaleMarker(subresources.Scale))
	}
	if k.root.open {
		markers = append(markers, preserveMarker)
	}
	if name != k.name() || name+"List" != spec.Names.ListKind {
		markers = append(markers, "+ctrlgen:kind:name="+strconv.Quote(k.name())+",list="+strconv.Quote(spec.Names.ListKind))
	}
	if k.controller {
		markers = append(markers, "+ctrlgen:controller")
	}
	return paragraphs(summary, description, deprecation, markers)
}

// scaleMarker lets the fake clientset scale the kind.
func scaleMarker(scale *apiextensionsv1.CustomResourceSubresourceScale) string {
	text := fmt.Sprintf("+kubebuilder:subresource:scale:specpath=%q,statuspath=%q", scale.SpecReplicasPath, scale.StatusReplicasPath)
	if scale.LabelSelectorPath != nil {
		text += fmt.Sprintf(",selectorpath=%q", *scale.LabelSelectorPath)
	}
	return text
}
