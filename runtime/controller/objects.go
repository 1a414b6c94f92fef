package controller

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
	strictjson "sigs.k8s.io/json"

	"github.com/ctrlgen/ctrlgen/runtime/internal/fields"
	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
	"github.com/ctrlgen/ctrlgen/runtime/internal/podtemplate"
)

// ApplyObject is [Children.Apply] for an object of the kind's own type, such as
// an *appsv1.StatefulSet or an *unstructured.Unstructured. It does not change desired.
//
// A field that is nil, or that is no pointer and holds its zero value, counts as not
// set: it is neither sent nor owned. A pointer to zero is sent, as in `replicas: 0` and
// `emptyDir: {}`. So is a zero in a field of a custom kind that lacks omitempty, since
// its CRD requires that field. An unstructured object is sent as it is.
func (c *Children[K, V, A]) ApplyObject(ctx context.Context, owner metav1.Object, desired K) (none V, _ error) {
	configuration, err := c.configurationOf(desired)
	if err != nil {
		c.set.NoteUnnamed(owner)
		return none, err
	}
	return c.value(c.set.Apply(ctx, owner, configuration))
}

// EnsureObject is [Children.Ensure] for an object, which it reads as [Children.ApplyObject] does.
func (c *Children[K, V, A]) EnsureObject(ctx context.Context, owner metav1.Object, desired K) (none V, _ error) {
	configuration, err := c.configurationOf(desired)
	if err != nil {
		c.set.NoteUnnamed(owner)
		return none, err
	}
	return c.ensure(ctx, owner, configuration)
}

func (c *Children[K, V, A]) configurationOf(desired K) (any, error) {
	res := c.set.Cache.Resource()
	if reflect.ValueOf(desired).IsNil() {
		return nil, fmt.Errorf("the desired %s is nil", res.Kind)
	}
	// An unstructured object has no Go type to show that it is of the declared kind.
	stated := desired.GetObjectKind().GroupVersionKind()
	if stated.Kind != "" && stated.Kind != res.Kind || stated.Version != "" && stated.GroupVersion() != res.GroupVersion() {
		return nil, fmt.Errorf("the desired object %s has the apiVersion %q and the kind %q, but these children are declared as %s %s",
			desired.GetName(), stated.GroupVersion(), stated.Kind, res.GroupVersion(), res.Kind)
	}
	configuration, err := fields.Explicit(desired)
	if err != nil {
		return nil, fmt.Errorf("encoding %s %s: %w", res.Kind, desired.GetName(), err)
	}
	return configuration, nil
}

// ApplyConfigurationOf turns a value of an API type into its apply configuration A, which
// then has the fields that [Children.ApplyObject] would send. It takes slices too, and makes
// nil of nil. A field that A lacks is an error.
//
//	affinity, err := controller.ApplyConfigurationOf[*corev1ac.AffinityApplyConfiguration](db.Spec.Affinity)
func ApplyConfigurationOf[A any](value any) (configuration A, err error) {
	tree, err := fields.Explicit(value)
	if err == nil {
		configuration, err = decodeStrictly[A](tree)
	}
	if err != nil {
		return configuration, fmt.Errorf("turning a %T into a %T: %w", value, configuration, err)
	}
	return configuration, nil
}

// OverlayPodTemplate returns ours with a user's Pod template laid over it, and changes
// neither. T is corev1.PodTemplateSpec or its apply configuration, or a pointer to one.
// theirs may be nil, or of any type whose JSON is part of a Pod template.
//
// What theirs sets wins, and it can remove nothing. Containers are merged by name and their
// ports by number and protocol. A variable, volume, mount or other item with a key takes
// the place of ours with that key. New items follow ours. Other lists, such as args and
// tolerations, are replaced whole, unless theirs is empty. A probe's or hook's handler replaces
// ours of another sort.
//
// It forbids nothing: to keep users from a service account or from privileges, give
// theirs a type that lacks those fields.
func OverlayPodTemplate[T any](ours T, theirs any) (merged T, err error) {
	tree, err := overlay(ours, theirs)
	if err == nil {
		merged, err = decodeStrictly[T](tree)
	}
	if err != nil {
		return merged, fmt.Errorf("overlaying the Pod template: %w", err)
	}
	return merged, nil
}

func overlay(ours, theirs any) (jsontree.Object, error) {
	var layers [2]jsontree.Object
	for i, value := range []any{ours, theirs} {
		tree, err := fields.NonZero(value)
		if err != nil {
			return nil, err
		}
		var isObject bool
		layers[i], isObject = tree.(jsontree.Object)
		if tree != nil && !isObject {
			return nil, fmt.Errorf("the JSON of this %T is no object", value)
		}
	}
	return podtemplate.Overlay(layers[0], layers[1])
}

// decodeStrictly fails for a field that T lacks.
func decodeStrictly[T any](tree any) (none T, _ error) {
	data, err := json.Marshal(tree)
	if err != nil {
		return none, err
	}
	var value T
	unknown, err := strictjson.UnmarshalStrict(data, &value, strictjson.DisallowUnknownFields)
	if err := errors.Join(append(unknown, err)...); err != nil {
		return none, err
	}
	return value, nil
}
