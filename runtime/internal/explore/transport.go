package explore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/wire"
)

// request is a write.
type request struct {
	kube.Target
	by   actor
	verb string
	// desired is the object that a create or an apply has sent.
	desired *unstructured.Unstructured
	// created is set once the server has answered that it has made the object.
	created bool
}

func (w request) what() string { return w.verb + " " + path.Join(w.Resource.Resource, w.Subresource) }

// WrapTest notes the writes of the test.
func (r *Run) WrapTest(next http.RoundTripper) http.RoundTripper {
	return wire.RoundTripper(func(req *http.Request) (*http.Response, error) {
		target, ok := kube.ParsePath(req.URL.Path)
		r.locked(func() { ok = ok && !r.ended })
		if !ok || !writes(req, target) {
			return next.RoundTrip(req)
		}
		by, _ := req.Context().Value(actorKey{}).(actor)
		req, w, err := parseWrite(req, target, cmp.Or(by, theTest))
		if err != nil {
			return nil, err
		}
		reply, err := r.write(next, req, w)
		if err == nil {
			err = r.deliver()
		}
		if err != nil {
			return nil, err // write has read and closed the body
		}
		return reply, nil
	})
}

// WrapController notes the requests of the controller, and disturbs them.
func (r *Run) WrapController(next http.RoundTripper) http.RoundTripper {
	return wire.RoundTripper(func(req *http.Request) (*http.Response, error) {
		target, ok := kube.ParsePath(req.URL.Path)
		if !ok {
			return next.RoundTrip(req)
		}
		switch verb := kube.VerbOf(req, target); {
		case verb == "watch":
			return r.watch(next, req, target.Resource.GroupResource())
		case writes(req, target):
			return r.disturbWrite(next, req, target)
		case req.Method == http.MethodGet && req.Context().Value(inReconcile{}) != nil:
			what := verb + " " + path.Join(target.Resource.Resource, target.Subresource)
			if f := r.meet(what, target.Name, call{faults: readFaults}); f != none {
				return refuse(req, target, f)
			}
		}
		return next.RoundTrip(req)
	})
}

func (r *Run) disturbWrite(next http.RoundTripper, req *http.Request, target kube.Target) (*http.Response, error) {
	r.locked(func() { r.busy++ })
	defer r.locked(func() { r.busy-- })
	req, w, err := parseWrite(req, target, theController)
	if err != nil {
		return nil, err
	}
	faults := changeFaults
	if req.Method == http.MethodPost {
		faults = createFaults
	}
	f := r.meet(w.what(), w.Name, call{faults: faults})
	if f == crashBefore || f == conflict || f == failure {
		return refuse(req, w.Target, f)
	}
	// A write that was cancelled on its way could land unseen.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(req.Context()), r.config.Timeout)
	defer cancel()
	reply, err := r.write(next, req.WithContext(ctx), w)
	if err := cmp.Or(r.outcome(f), err); err != nil {
		return nil, err
	}
	return reply, nil
}

// writes reports whether a request could change an object that is compared.
func writes(req *http.Request, target kube.Target) bool {
	review := strings.HasSuffix(target.Resource.Group, ".k8s.io") && strings.HasSuffix(target.Resource.Resource, "reviews")
	return kube.WriteVerb(req.Method) != "" && target.Resource.Resource != "events" && !review && !req.URL.Query().Has("dryRun")
}

// parseWrite reads the request's body, and returns a request that can still be sent.
func parseWrite(req *http.Request, target kube.Target, by actor) (*http.Request, request, error) {
	w := request{Target: target, by: by, verb: kube.WriteVerb(req.Method)}
	contentType := req.Header.Get("Content-Type")
	whole := req.Method == http.MethodPost || strings.HasPrefix(contentType, string(types.ApplyYAMLPatchType))
	if req.Body == nil || !whole || target.Subresource != "" {
		return req, w, nil
	}
	req, body, err := wire.ReadRequest(req)
	if desired, err := wire.Decode(contentType, body); err == nil {
		w.desired, w.Name = desired, cmp.Or(w.Name, desired.GetName())
	}
	return req, w, err
}

func refuse(req *http.Request, target kube.Target, f fault) (*http.Response, error) {
	if req.Body != nil {
		_ = req.Body.Close() // it was only read
	}
	switch f {
	case conflict:
		cause := errors.New("explore: the object has been modified")
		return wire.StatusReply(req, apierrors.NewConflict(target.Resource.GroupResource(), target.Name, cause).Status())
	case failure:
		return wire.StatusReply(req, apierrors.NewInternalError(errFailure).Status())
	default:
		return nil, errCrashed
	}
}

// write sends a write, and records what came of it.
func (r *Run) write(next http.RoundTripper, req *http.Request, w request) (*http.Response, error) {
	reply, err := next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	body, err := wire.ReadReply(reply)
	if err != nil {
		return nil, err
	}
	if reply.StatusCode >= http.StatusMultipleChoices {
		if w.by == theController {
			r.locked(func() {
				r.history = append(r.history, event{by: w.by, text: w.what() + " " + w.Name + ": " + reply.Status})
			})
		}
		return reply, nil
	}
	w.created = reply.StatusCode == http.StatusCreated && w.Subresource == ""
	if w.Name == "" && req.Method == http.MethodPost {
		w.Name = wire.NameIn(reply.Header, body)
	}
	if err := r.readBack(w); err != nil {
		r.locked(func() { r.fail(fmt.Errorf("reading what %q has written: %w", w.what(), err)) })
	}
	return reply, nil
}

// readBack brings the ledger up to date after a write. The reply would not do: it may
// hold only metadata, another version, a subresource or a Status.
func (r *Run) readBack(w request) error {
	r.recording.Lock()
	defer r.recording.Unlock()
	ctx, cancel := r.as(w.by)
	defer cancel()
	var written []*record
	r.locked(func() { written = r.recordsOf(w.Target) })
	for _, rec := range written {
		live, err := r.reader.Resource(rec.resource).Namespace(rec.namespace).Get(ctx, rec.name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			live = nil
		} else if err != nil {
			return err
		}
		r.locked(func() { r.noteWrite(w, rec, live) })
	}
	return nil
}

// noteWrite needs the run locked.
func (r *Run) noteWrite(w request, rec *record, live *unstructured.Unstructured) {
	before := rec.fields
	e := r.update(rec, w, live)
	e.text = w.what() + " " + rec.id.name + e.text
	r.history = append(r.history, e)
	t := &r.traces[r.step]
	r.behind[rec.groupResource()], t.written[rec.groupResource()] = true, true
	r.shared = r.shared || rec.namespace != r.namespace
	if w.by == theTest {
		t.byTest = append(t.byTest, r.testWriteOf(w, rec, before))
	}
}
