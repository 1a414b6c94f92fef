package model

import (
	"cmp"
	"go/constant"
	"slices"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-tools/pkg/crd"
	crdmarkers "sigs.k8s.io/controller-tools/pkg/crd/markers"

	"github.com/ctrlgen/ctrlgen/generator/internal/load"
	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
	"github.com/ctrlgen/ctrlgen/generator/internal/model/jsonform"
)

// Rule is a marker that changes a schema. It has either a value or a fault.
type Rule struct {
	marker.Marker
	Entry *marker.Entry
	Value crd.SchemaMarker
	Fault *marker.Fault
}

func (r Rule) priority() crdmarkers.ApplyPriority {
	if m, ok := r.Value.(crdmarkers.ApplyPriorityMarker); ok {
		return m.ApplyPriority()
	}
	return crdmarkers.ApplyPriorityDefault
}

// Rules parses the markers of a type or a field, and returns them in the order in which they apply.
func Rules(program *load.Program, markers marker.List, place marker.Target) []Rule {
	var rules []Rule
	for _, m := range markers {
		entry := marker.Lookup(m.Text)
		if entry == nil || !entry.Targets.Has(place) {
			continue
		}
		parsed, fault := entry.Parse(m.Text)
		value, _ := parsed.(crd.SchemaMarker)
		if _, isDefault := value.(crdmarkers.KubernetesDefault); isDefault {
			value = crdmarkers.KubernetesDefault{Value: defaultValue(program, m)}
		}
		if value != nil || fault != nil {
			rules = append(rules, Rule{Marker: m, Entry: entry, Value: value, Fault: fault})
		}
	}
	slices.SortStableFunc(rules, func(a, b Rule) int { return cmp.Compare(a.priority(), b.priority()) })
	return rules
}

// defaultValue reads +default, or returns nil. controller-tools would round a large integer, and pass over ref(NAME).
func defaultValue(program *load.Program, m marker.Marker) any {
	if _, isRef := load.DefaultRef(m); !isRef {
		var value any
		_, text, _ := strings.Cut(m.Text, "=")
		_ = utiljson.Unmarshal([]byte(text), &value) // the marker has parsed
		return value
	}
	named, found := program.Constant(m)
	if !found || jsonform.Of(named.Type).Marshals() { // only running its method would tell
		return nil
	}
	switch named.Value.Kind() {
	case constant.Float:
		value, _ := constant.Float64Val(named.Value)
		return value
	case constant.Complex:
		return nil
	}
	return constant.Val(named.Value)
}
