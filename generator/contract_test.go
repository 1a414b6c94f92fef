package generator

import (
	"fmt"
	"reflect"
	"testing"

	"github.com/ctrlgen/ctrlgen/generator/internal/compat"
	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
	"github.com/ctrlgen/ctrlgen/internal/contract"
	"github.com/ctrlgen/ctrlgen/internal/shared/config"
)

func TestMarkersKeepTheirPromise(t *testing.T) {
	var features []string
	for _, entry := range marker.All() {
		for target := marker.Target(1); target > 0 && target <= entry.Targets; target <<= 1 {
			if entry.Targets.Has(target) {
				features = append(features, fmt.Sprintf("+%s on %s", entry.Name, target))
			}
		}
		// The required ones stand in one line, so that adding to them counts as a break.
		var required []string
		for _, argument := range entry.Arguments {
			features = append(features, fmt.Sprintf("+%s takes %s", entry.Name, argument.Name))
			if argument.Required {
				required = append(required, argument.Name)
			}
		}
		if len(entry.Arguments) > 0 {
			features = append(features, fmt.Sprintf("+%s requires %v", entry.Name, required))
		}
	}
	contract.Check(t, "markers", features)
}

func TestConfigurationKeepsItsPromise(t *testing.T) {
	features := keysOf("", reflect.TypeFor[config.Config]())
	for key, values := range map[string][]string{
		".clients.codeGenerator": config.CodeGenerators(),
		".clients.kinds":         config.ClientKindChoices(),
		".clients.omit[]":        config.OptionalParts(),
		".crd.compatible[]":      config.CompatiblePoints(),
		".crd.descriptions":      config.DescriptionChoices(),
		".unknownMarkers":        config.UnknownMarkerChoices(),
	} {
		for _, value := range values {
			features = append(features, key+" takes "+value)
		}
	}
	contract.Check(t, "config", features)
}

// Users write these names into ctrlgen.yaml.
func TestFindingsKeepTheirPromise(t *testing.T) {
	contract.Check(t, "findings", compat.Names())
}

func keysOf(path string, t reflect.Type) []string {
	switch {
	case t == reflect.TypeFor[config.Text]():
		return []string{path + ": text"}
	case t.Kind() == reflect.Slice:
		return keysOf(path+"[]", t.Elem())
	case t.Kind() == reflect.Map:
		return keysOf(path+".*", t.Elem())
	case t.Kind() != reflect.Struct:
		return []string{path + ": " + t.Kind().String()}
	}
	var keys []string
	for field := range t.Fields() {
		if name := field.Tag.Get("yaml"); name != "" {
			keys = append(keys, keysOf(path+"."+name, field.Type)...)
		}
	}
	return keys
}
