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
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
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
	o, err := r.decode(r.body)
	if err != nil {
		return nil, err
	}
	r.Name = o.GetName()
	if prefix := o.GetGenerateName(); r.Name == "" && prefix != "" {
		const suffix = 5
		r.Name = prefix[:min(len(prefix), validation.DNS1123LabelMaxLength-suffix)] + rand.String(suffix)
	}
	if o.GetResourceVersion() != "" {
		return nil, unexplained(errors.New("resourceVersion should not be set on objects to be created"))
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
	o, err := r.decode(body)
	if err != nil {
		return nil, err
	}
	if o.GetResourceVersion() == "" && r.kind.needsVersionToUpdate() {
		return nil, r.invalid(field.Invalid(field.NewPath("metadata", "resourceVersion"), 0, "must be specified for an update"))
	}
	o, err = r.track(live, o)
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
		patched, err := patch.Apply(current)
		if err != nil {
			return nil, r.invalid(field.Invalid(field.NewPath("patch"), field.OmitValueType{}, err.Error()))
		}
		return patched, nil
	}
	typed, err := scheme.Scheme.New(r.kind.GVK)
	if err != nil {
		return nil, apierrors.NewGenericServerResponse(http.StatusUnsupportedMediaType, r.Method, r.key().resource, r.Name,
			"only built-in kinds take a strategic merge patch", 0, false)
	}
	return strategicpatch.StrategicMergePatch(current, r.body, typed)
}

// save does what a server does between a request's object and its storage. live is nil for a new object.
func (s *Server) save(r request, live, o *object) (*object, error) {
	if err := r.checkIdentity(o); err != nil {
		return nil, err
	}
	base := live
	if live == nil {
		if err := s.checkNamespace(r); err != nil {
			return nil, err
		}
		base = r.empty()
		base.SetUID(uuid.NewUUID())
		base.SetCreationTimestamp(metav1.Now())
	} else if err := r.checkPreconditions(live, o); err != nil {
		return nil, err
	}
	o, err := r.prepare(base, o)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(r.validate(live, o), checkSize(o)); err != nil {
		return nil, err
	}
	if live == nil && s.objects[r.key()] != nil {
		return nil, apierrors.NewAlreadyExists(r.key().resource, r.Name)
	}
	if reflect.DeepEqual(o.Object, base.Object) || r.URL.Query().Has("dryRun") {
		return o, nil
	}
	return s.store(r, o), nil
}

func (r request) checkPreconditions(live, o *object) error {
	otherVersion := o.GetResourceVersion() != "" && o.GetResourceVersion() != live.GetResourceVersion()
	otherUID := o.GetUID() != "" && o.GetUID() != live.GetUID()
	switch {
	case otherVersion, otherUID && r.Method == http.MethodPut:
		return r.conflict()
	case otherUID:
		return r.invalid(field.Invalid(field.NewPath("metadata", "uid"), o.GetUID(), "field is immutable"))
	}
	return nil
}

// prepare returns what is stored for sent: the part that the request may change, with the rest taken from live.
func (r request) prepare(live, sent *object) (*object, error) {
	o := sent
	if r.Subresource == "status" {
		o = live.DeepCopy()
		copyStatus(o, sent)
		o.SetManagedFields(sent.GetManagedFields())
	} else if r.kind.StatusSubresource {
		copyStatus(o, live)
	}
	o.SetNamespace(r.Namespace)
	o.SetName(r.Name)
	o.SetUID(live.GetUID())
	o.SetCreationTimestamp(live.GetCreationTimestamp())
	o.SetDeletionTimestamp(live.GetDeletionTimestamp())
	o.SetDeletionGracePeriodSeconds(live.GetDeletionGracePeriodSeconds())
	o.SetResourceVersion(live.GetResourceVersion())
	o.SetGeneration(live.GetGeneration())
	if r.kind.is("Secret") {
		if err := encodeStringData(o); err != nil {
			return nil, err
		}
	}
	if _, err := r.coerce(o); err != nil {
		return nil, err
	}
	changed := r.Subresource == "" && !reflect.DeepEqual(r.content(o), r.content(live))
	if r.kind.hasGeneration() && (changed || o.GetGeneration() == 0) {
		o.SetGeneration(o.GetGeneration() + 1)
	}
	return o, nil
}

func (s *Server) store(r request, o *object) *object {
	s.version++
	if r.isGone(o) {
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
func (r request) content(o *object) map[string]any {
	fields := maps.Clone(o.Object)
	delete(fields, "metadata")
	if r.kind.is("Deployment") {
		fields["annotations"] = o.GetAnnotations() // Its controller copies them to its ReplicaSets.
	}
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
