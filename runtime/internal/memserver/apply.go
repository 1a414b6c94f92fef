package memserver

import (
	"cmp"
	"errors"
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/applyconfigurations"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/ctrlgen/ctrlgen/runtime/internal/wire"
)

var builtInTypes = sync.OnceValue(func() managedfields.TypeConverter {
	return applyconfigurations.NewTypeConverter(scheme.Scheme)
})

// fieldManager is the API server's own. Without a schema for custom kinds, it takes
// their lists as atomic.
func (r request) fieldManager() (*managedfields.FieldManager, error) {
	types := managedfields.NewDeducedTypeConverter()
	if scheme.Scheme.Recognizes(r.kind.GVK) {
		types = builtInTypes()
	}
	gvk := r.kind.GVK
	return managedfields.NewDefaultCRDFieldManager(types, untyped{}, untyped{}, untyped{}, gvk, gvk.GroupVersion(),
		r.Subresource, nil)
}

func (r request) empty() *object {
	o := new(object)
	o.SetGroupVersionKind(r.kind.GVK)
	return o
}

// track records in o which fields the request's manager has changed.
func (r request) track(live, o *object) (*object, error) {
	fields, err := r.fieldManager()
	if err != nil {
		return nil, err
	}
	if live == nil {
		live = r.empty()
	}
	o.SetGroupVersionKind(r.kind.GVK)
	return fields.UpdateNoErrors(live.DeepCopy(), o, r.manager()).(*object), nil
}

func (s *Server) apply(r request, live *object) (*object, error) {
	config, err := wire.Decode(r.contentType(), r.body)
	if err != nil {
		return nil, err
	}
	if r.URL.Query().Get("fieldManager") == "" {
		return nil, r.invalid(field.Required(field.NewPath("fieldManager"), "is required for apply patch"))
	}
	// An apply is refused for what any other write would lose.
	unknown, err := r.coerce(config.DeepCopy())
	if err == nil && unknown != nil {
		err = fmt.Errorf(".%s: field not declared in schema", unknown[0])
	}
	if err != nil {
		return nil, unexplained(fmt.Errorf("failed to create typed patch object: %w", err))
	}
	fields, err := r.fieldManager()
	if err != nil {
		return nil, err
	}
	base := r.empty()
	if live != nil {
		base = live.DeepCopy()
	} else if config.GetUID() != "" {
		return nil, r.conflict()
	}
	merged, err := fields.Apply(base, config, r.manager(), r.URL.Query().Get("force") == "true")
	if err != nil {
		return nil, err
	}
	o := merged.(*object)
	o.SetName(cmp.Or(o.GetName(), r.Name))
	return s.save(r, live, o)
}

// untyped creates, defaults and converts objects whose versions do not differ.
type untyped struct{}

func (untyped) Default(runtime.Object) {}

func (untyped) New(gvk schema.GroupVersionKind) (runtime.Object, error) {
	return request{kind: Kind{GVK: gvk}}.empty(), nil
}

func (untyped) ConvertToVersion(in runtime.Object, _ runtime.GroupVersioner) (runtime.Object, error) {
	return in, nil
}

func (untyped) Convert(_, _, _ any) error { return errors.ErrUnsupported }

func (untyped) ConvertFieldLabel(_ schema.GroupVersionKind, label, value string) (string, string, error) {
	return label, value, nil
}
