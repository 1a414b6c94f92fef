package roundtrip

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
)

// absent stands for a key that an object lacks, which differs from null.
type absent struct{}

// Changes lists the differences between the case and got, except those that docs/crd-input.md allows.
func (c Case) Changes(got map[string]any) []string {
	found := comparison{allows: isDocumented}
	found.compare("", c.schema, nil, c.Object, got)
	return found.changes
}

// differences lists all that two objects differ in.
func differences(want, got map[string]any) []string {
	var found comparison
	found.compare("", nil, nil, want, got)
	return found.changes
}

// differencesButDefaults lists what two objects differ in, other than what a server fills in: the schema's defaults, and
// empty metadata for an embedded resource.
func differencesButDefaults(s *structuralschema.Structural, want, got map[string]any) []string {
	want, got = runtime.DeepCopyJSON(want), runtime.DeepCopyJSON(got)
	defaulting.Default(want, s)
	defaulting.Default(got, s)
	found := comparison{allows: isEmptyMetadata}
	found.compare("", s, nil, want, got)
	return found.changes
}

func isEmptyMetadata(path string, _, parent *structuralschema.Structural, want, got any) bool {
	isMetadata := parent != nil && parent.XEmbeddedResource && strings.HasSuffix(path, ".metadata")
	return isMetadata && show(want) == "{}" && (got == nil || isAbsent(got))
}

type comparison struct {
	// allows is nil if no difference is allowed.
	allows  func(path string, s, parent *structuralschema.Structural, want, got any) bool
	changes []string
}

func (c *comparison) compare(path string, s, parent *structuralschema.Structural, want, got any) {
	if s == nil {
		s = &structuralschema.Structural{}
	}
	wantObject, isObject := want.(map[string]any)
	if gotObject, ok := got.(map[string]any); ok && isObject {
		keys := slices.AppendSeq(slices.Collect(maps.Keys(wantObject)), maps.Keys(gotObject))
		slices.Sort(keys)
		for _, key := range slices.Compact(keys) {
			c.compare(path+"."+key, property(s, key), s, member(wantObject, key), member(gotObject, key))
		}
		return
	}
	wantList, isList := want.([]any)
	if gotList, ok := got.([]any); ok && isList && len(wantList) == len(gotList) {
		for i := range wantList {
			c.compare(path+"["+strconv.Itoa(i)+"]", s.Items, s, wantList[i], gotList[i])
		}
		return
	}
	if show(want) != show(got) && (c.allows == nil || !c.allows(path, s, parent, want, got)) {
		c.changes = append(c.changes, fmt.Sprintf("%s was %.200s and became %.200s", path, show(want), show(got)))
	}
}

func property(s *structuralschema.Structural, key string) *structuralschema.Structural {
	if p, ok := s.Properties[key]; ok {
		return &p
	}
	if s.AdditionalProperties != nil {
		return s.AdditionalProperties.Structural
	}
	return nil
}

func member(object map[string]any, key string) any {
	if value, ok := object[key]; ok {
		return value
	}
	return absent{}
}

func show(value any) string {
	if isAbsent(value) {
		return "absent"
	}
	text, _ := json.Marshal(value) // It came from JSON.
	return string(text)
}

func isAbsent(value any) bool { return reflect.TypeOf(value) == reflect.TypeFor[absent]() }

func isDocumented(path string, s, parent *structuralschema.Structural, want, got any) bool {
	has := func(keys ...string) bool {
		return parent != nil && slices.Equal(slices.Sorted(maps.Keys(parent.Properties)), keys)
	}
	dropped := isAbsent(got) && slices.Contains([]string{"{}", "[]", "0"}, show(want))
	switch {
	case (path == ".spec" || path == ".status") && !isQuantity(s):
		return isAbsent(want) && show(got) == "{}" || show(want) == "{}" && isAbsent(got)
	case isQuantity(s):
		a, errA := resource.ParseQuantity(strings.Trim(show(want), `"`))
		b, errB := resource.ParseQuantity(strings.Trim(show(got), `"`))
		return errA == nil && errB == nil && a.Cmp(b) == 0
	case has("lastTransitionTime", "message", "observedGeneration", "reason", "status", "type"):
		if t, err := time.Parse(`"`+time.RFC3339+`"`, show(want)); err == nil {
			return got == t.UTC().Format(time.RFC3339)
		}
		return dropped
	}
	isSelector := has("matchExpressions", "matchLabels")
	isRequirement := has("key", "operator", "values") && strings.Contains(path, ".matchExpressions[")
	return dropped && (isSelector || isRequirement)
}

func isQuantity(s *structuralschema.Structural) bool {
	return s.XIntOrString && s.ValueValidation != nil && strings.Contains(s.ValueValidation.Pattern, "[KMGTPE]i")
}
