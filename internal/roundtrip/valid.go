package roundtrip

import (
	"context"
	"fmt"
	"math/rand/v2"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
)

// Valid returns random objects with their defaults filled in. They meet the rules of the schema's scalars and the types
// of its lists. If it has other rules, [Kind.Refusal] says whether they meet those.
func (k Kind) Valid(seed uint64, count int) ([]map[string]any, error) {
	random := rand.New(rand.NewPCG(seed, 1))
	var objects []map[string]any
	for range count {
		object := filler{Rand: random, present: 0.7, zero: 0.3, valid: true}.object(k.Schema, false)
		defaulting.Default(object, k.Schema)
		c, err := k.Case(k.Kind, k.named(object))
		if err != nil {
			return nil, err
		}
		objects = append(objects, c.Object)
	}
	return objects, nil
}

// named gives an object its type and its metadata.
func (k Kind) named(object map[string]any) map[string]any {
	object["apiVersion"], object["kind"] = k.APIVersion, k.Kind
	object["metadata"] = map[string]any{"name": "filled", "labels": map[string]any{"a": "b"}}
	return object
}

// Refusal returns what the validators of the linked Kubernetes, which is newer than the tests' server, hold against an
// object.
func (k Kind) Refusal(ctx context.Context, object map[string]any) error {
	faults := validation.ValidateCustomResource(nil, object, k.validator)
	faults = append(faults, objectmeta.Validate(ctx, nil, object, k.Schema, false)...)
	faults = append(faults, listtype.ValidateListSetsAndMaps(nil, k.Schema, object)...)
	if len(faults) == 0 {
		rules := cel.NewValidator(k.Schema, true, celconfig.PerCallLimit)
		faults, _ = rules.Validate(ctx, nil, k.Schema, object, nil, celconfig.RuntimeCELCostBudget)
	}
	if len(faults) > 0 {
		return fmt.Errorf("the validator refuses it: %w", faults.ToAggregate())
	}
	return nil
}
