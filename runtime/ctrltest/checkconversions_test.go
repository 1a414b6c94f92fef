package ctrltest

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
	"github.com/ctrlgen/ctrlgen/runtime/internal/serving"
)

// No value fits the field impossible.
const twoVersions = `
spec:
  group: example.com
  names: {kind: Crate}
  versions:
  - name: v1
    schema: &schema
      openAPIV3Schema:
        type: object
        properties:
          metadata: {type: object}
          spec:
            type: object
            properties:
              sealed: {type: boolean}
              raw: {type: object, x-kubernetes-preserve-unknown-fields: true}
              slots:
                type: array
                items: {type: object, properties: {impossible: {type: string, minLength: 2, maxLength: 1}}}
  - {name: v2, schema: *schema}
`

// checkMethods takes objects from v1 through v2, with a stand-in for hand-written methods.
func checkMethods(t *testing.T, convert func(spec jsontree.Object, to string) error) (untried []string, err error) {
	t.Helper()
	crd := new(definition)
	if err := yaml.Unmarshal([]byte(twoVersions), crd); err != nil {
		t.Fatal(err)
	}
	same := func(obj jsontree.Object) (jsontree.Object, error) { return obj, nil }
	tr, err := newTrips(serving.Conversion{
		Hub:   "v1",
		Typed: map[string]func(jsontree.Object) (jsontree.Object, error){"v1": same, "v2": same},
		Convert: func(_ context.Context, obj jsontree.Object, to string) (jsontree.Object, error) {
			spec, _ := obj["spec"].(jsontree.Object)
			return obj, convert(spec, to)
		},
	}, crd)
	if err != nil {
		t.Fatal(err)
	}
	return tr.checkAll("v1", "v2")
}

func TestCheckConversionsFindsFaultyMethods(t *testing.T) {
	for want, convert := range map[string]func(jsontree.Object, string) error{
		"cannot go back to v1: it is sealed": func(spec jsontree.Object, to string) error {
			if to == "v1" && spec["sealed"] == true {
				return errors.New("it is sealed")
			}
			return nil
		},
		"changes .spec.raw from {} to nothing": func(spec jsontree.Object, _ string) error {
			delete(spec, "raw")
			return nil
		},
	} {
		if _, err := checkMethods(t, convert); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestCheckConversionsNamesWhatNoValidObjectHad(t *testing.T) {
	untried, err := checkMethods(t, func(spec jsontree.Object, _ string) error {
		if spec["sealed"] != nil {
			return errors.New("no crate is sealed")
		}
		return nil
	})
	if want := []string{".spec.sealed", ".spec.slots[].impossible"}; err != nil || !slices.Equal(untried, want) {
		t.Errorf("got %q and %v, want %q", untried, err, want)
	}
}
