package memserver

import (
	"cmp"
	"encoding/base64"
	"errors"
	"maps"
	"net/http"
	"reflect"
	"strconv"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/kubernetes/scheme"
)

func (r request) contentType() string { return r.Header.Get("Content-Type") }

func (r request) isApply() bool {
	return r.Method == http.MethodPatch && r.contentType() == string(types.ApplyYAMLPatchType)
}

func (r request) manager() string { return cmp.Or(r.URL.Query().Get("fieldManager"), "unknown") }

func (r request) conflict() error {
	return apierrors.NewConflict(r.key().resource, r.Name, errors.New("the object has been modified"))
}

func (s *Server) create(r request) (*object, error) {
	o, err := Decode(r.contentType(), r.body)
	if err != nil {
		return nil, err
	}
	r.Name = o.GetName()
	if r.Name == "" {
		if o.GetGenerateName() == "" {
			return nil, errors.New("name or generateName is required")
		}
		r.Name = o.GetGenerateName() + rand.String(5)
	}
	if s.objects[r.key()] != nil {
		return nil, apierrors.NewAlreadyExists(r.key().resource, r.Name)
	}
	o, err = r.track(nil, o)
	if err != nil {
		return nil, err
	}
	return s.save(r, nil, o)
}

// update serves a PUT and every patch but an apply.
func (s *Server) update(r request, live *object) (*object, error) {
	body, err := r.patched(live)
	if err != nil {
		return nil, err
	}
	o, err := Decode(r.contentType(), body)
	if err == nil {
		o, err = r.track(live, o)
	}
	if err != nil {
		return nil, err
	}
	return s.save(r, live, o)
}

func (r request) patched(live *object) ([]byte, error) {
	if r.Method != http.MethodPatch {
		return r.body, nil
	}
	current, err := live.MarshalJSON()
	if err != nil {
		return nil, err
	}
	switch types.PatchType(r.contentType()) {
	case types.MergePatchType:
		return jsonpatch.MergePatch(current, r.body)
	case types.JSONPatchType:
		patch, err := jsonpatch.DecodePatch(r.body)
		if err != nil {
			return nil, err
		}
		return patch.Apply(current)
	}
	typed, err := scheme.Scheme.New(r.kind.GVK)
	if err != nil {
		return nil, errors.New("only built-in kinds take a strategic merge patch")
	}
	return strategicpatch.StrategicMergePatch(current, r.body, typed)
}

func (s *Server) delete(r request, live *object) (*object, error) {
	var options metav1.DeleteOptions
	if json.Unmarshal(r.body, &options) == nil && options.Preconditions != nil {
		p := options.Preconditions
		otherUID := p.UID != nil && *p.UID != live.GetUID()
		otherVersion := p.ResourceVersion != nil && *p.ResourceVersion != live.GetResourceVersion()
		if otherUID || otherVersion {
			return nil, r.conflict()
		}
	}
	if live.GetDeletionTimestamp() != nil || len(options.DryRun) > 0 {
		return live, nil
	}
	live.SetDeletionTimestamp(new(metav1.Now()))
	live.SetGeneration(live.GetGeneration() + 1)
	return s.store(r, live), nil
}

// save does what a server does between a request's object and its storage. live is
// nil for a new object.
func (s *Server) save(r request, live, o *object) (*object, error) {
	if live == nil {
		live = r.empty()
		live.SetUID(uuid.NewUUID())
		live.SetCreationTimestamp(metav1.Now())
	} else if o.GetResourceVersion() != "" && o.GetResourceVersion() != live.GetResourceVersion() ||
		o.GetUID() != "" && o.GetUID() != live.GetUID() {
		return nil, r.conflict()
	}
	if r.Subresource == "status" {
		sent := o
		o = live.DeepCopy()
		copyStatus(o, sent)
		o.SetManagedFields(sent.GetManagedFields())
	} else if r.kind.StatusSubresource {
		copyStatus(o, live)
	}
	if r.kind.validation != nil {
		if err := setDefaults(o.Object, r.kind.validation.OpenAPIV3Schema); err != nil {
			return nil, err
		}
	}
	o.SetGroupVersionKind(r.kind.GVK)
	o.SetNamespace(r.Namespace)
	o.SetName(r.Name)
	o.SetUID(live.GetUID())
	o.SetCreationTimestamp(live.GetCreationTimestamp())
	o.SetDeletionTimestamp(live.GetDeletionTimestamp())
	o.SetResourceVersion(live.GetResourceVersion())
	o.SetGeneration(live.GetGeneration())
	if r.kind.GVK.Group == "" && r.kind.GVK.Kind == "Secret" {
		if err := encodeStringData(o); err != nil {
			return nil, err
		}
	}
	if o.GetGeneration() == 0 || r.Subresource == "" && !reflect.DeepEqual(content(o), content(live)) {
		o.SetGeneration(o.GetGeneration() + 1)
	}
	if reflect.DeepEqual(o.Object, live.Object) || r.URL.Query().Has("dryRun") {
		return o, nil
	}
	return s.store(r, o), nil
}

func (s *Server) store(r request, o *object) *object {
	s.version++
	if o.GetDeletionTimestamp() != nil && len(o.GetFinalizers()) == 0 {
		delete(s.objects, r.key())
		return o
	}
	o.SetResourceVersion(strconv.FormatInt(s.version, 10))
	s.objects[r.key()] = o
	return o
}

func copyStatus(to, from *object) {
	delete(to.Object, "status")
	if status, ok := from.Object["status"]; ok {
		to.Object["status"] = status
	}
}

// content is the part of an object whose change makes a new generation.
func content(o *object) map[string]any {
	fields := maps.Clone(o.Object)
	delete(fields, "metadata")
	return fields
}

func encodeStringData(secret *object) error {
	plain, _, err := unstructured.NestedStringMap(secret.Object, "stringData")
	delete(secret.Object, "stringData")
	for key, value := range plain {
		encoded := base64.StdEncoding.EncodeToString([]byte(value))
		err = errors.Join(err, unstructured.SetNestedField(secret.Object, encoded, "data", key))
	}
	return err
}
