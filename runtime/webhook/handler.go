package webhook

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"

	"github.com/ctrlgen/ctrlgen/runtime/internal/compat"
	"github.com/ctrlgen/ctrlgen/runtime/internal/guard"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/serving"
)

const (
	// largestBody is two objects of the 3 MiB that an API server takes, and their request.
	largestBody = 7 << 20
	// usualBody is the most that is set aside for a body that has yet to come.
	usualBody = 64 << 10
	// defaultTimeout is the API server's, which mostly says its own in the URL.
	defaultTimeout = 10 * time.Second
)

// hook is what is served at one path.
type hook struct {
	kind   kube.Resource
	decide func(context.Context, *admissionv1.AdmissionRequest) verdict
	meter  serving.Meter
}

// A failure is a call that gets no verdict. The API server shows its text, and follows the webhook's failure policy.
type failure struct {
	error
	code  int
	stack []byte
}

// ServeHTTP answers in time, also if the user's function ignores its context. That runs on the connection's goroutine,
// whose stack has grown already.
func (h hook) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	done := h.meter()
	fail := func(failed *failure) {
		failed.send(w, r)
		done(failed.code, failed.stack != nil)
	}
	review, failed := h.read(w, r)
	if failed != nil {
		fail(failed)
		return
	}

	timeout := timeoutOf(r)
	ctx, cancel := context.WithTimeout(r.Context(), timeout)
	defer cancel()
	giveUp := sync.OnceFunc(func() {
		late := fmt.Errorf("the webhook gave no answer in %v", timeout)
		if r.Context().Err() != nil {
			late = errors.New("the caller has hung up")
		}
		fail(&failure{error: late, code: http.StatusInternalServerError})
		hangUp(w)
	})
	keep := context.AfterFunc(ctx, giveUp)

	// The call is settled here also if the user's function ends its goroutine, as t.Fatal does.
	var reply []byte
	failed = &failure{error: errors.New("the webhook has ended its goroutine"), code: http.StatusInternalServerError}
	defer func() {
		switch {
		case !keep() || ctx.Err() != nil:
			giveUp()
			if failed != nil && failed.stack != nil {
				failed.log(r)
			}
		case failed != nil:
			fail(failed)
		default:
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write(reply) // a caller that has gone reports that itself
			done(http.StatusOK, false)
		}
	}()
	reply, failed = h.answer(ctx, r.URL.Path, review)
}

func (f *failure) log(r *http.Request) {
	log := klog.FromContext(r.Context()).WithValues("webhook", r.URL.Path)
	if f.stack != nil {
		log = log.WithValues("stack", string(f.stack))
	}
	log.Error(f.error, "A call of a webhook failed")
}

// send returns when the whole answer is on its way.
func (f *failure) send(w http.ResponseWriter, r *http.Request) {
	f.log(r)
	text := f.Error()
	w.Header().Set("Connection", "close") // its goroutine may be lost
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("Content-Length", strconv.Itoa(len(text)))
	w.WriteHeader(f.code)
	_, _ = io.WriteString(w, text) // a caller that has gone reports that itself
	_ = http.NewResponseController(w).Flush()
}

// hangUp closes the connection, so that a shutdown does not wait for its handler.
func hangUp(w http.ResponseWriter) {
	if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
		conn.Close()
	}
}

func (h hook) answer(ctx context.Context, path string, review *admissionv1.AdmissionReview) (reply []byte, failed *failure) {
	request := review.Request
	ctx = WithRequest(ctx, Request{Operation: request.Operation, User: request.UserInfo, DryRun: ptr.Deref(request.DryRun, false)})
	ctx = klog.NewContext(ctx, klog.FromContext(ctx).WithValues(
		"webhook", path, "operation", request.Operation, "namespace", request.Namespace, "name", request.Name))

	var err error
	panicked, stack := guard.Call(func() { // the methods of the user's error may panic too
		v := h.decide(ctx, request)
		if errors.Is(v.err, errLookup) {
			faults, _ := fieldErrors(v.err)
			if len(faults) == 0 {
				err = v.err
				return
			}
			klog.FromContext(ctx).Error(v.err, "A lookup failed, but the object is invalid anyway")
			v.err = faults.ToAggregate()
		}
		reply, err = json.Marshal(admissionv1.AdmissionReview{TypeMeta: review.TypeMeta, Response: h.response(request, v)})
	})
	if stack != nil {
		err = fmt.Errorf("the webhook panicked: %v", panicked)
	}
	if err != nil {
		return nil, &failure{error: err, code: http.StatusInternalServerError, stack: stack}
	}
	return reply, nil
}

func (h hook) response(request *admissionv1.AdmissionRequest, v verdict) *admissionv1.AdmissionResponse {
	response := &admissionv1.AdmissionResponse{UID: request.UID, Allowed: v.err == nil, Warnings: v.warnings}
	switch {
	case v.err != nil:
		response.Result = refusal(h.kind, request.Name, v.err)
	case v.patch != nil:
		response.Patch, response.PatchType = v.patch, ptr.To(admissionv1.PatchTypeJSONPatch)
	}
	return response
}

func (h hook) read(w http.ResponseWriter, r *http.Request) (*admissionv1.AdmissionReview, *failure) {
	var body bytes.Buffer
	body.Grow(int(min(r.ContentLength, usualBody)) + bytes.MinRead)
	_, err := body.ReadFrom(http.MaxBytesReader(w, r.Body, largestBody))
	if _, tooLarge := compat.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, &failure{error: fmt.Errorf("the body is over %d MiB", largestBody>>20), code: http.StatusRequestEntityTooLarge}
	}
	// The objects are most of the body, and are decoded later.
	object, rest := kube.CutJSON(body.Bytes(), "request", "object")
	oldObject, rest := kube.CutJSON(rest, "request", "oldObject")
	review := new(admissionv1.AdmissionReview)
	if err == nil {
		err = json.Unmarshal(rest, review)
	}
	switch {
	case err != nil:
		err = fmt.Errorf("the body is no AdmissionReview: %w", err)
	case review.Request == nil || review.APIVersion != admissionv1.SchemeGroupVersion.String():
		err = fmt.Errorf("the body is no AdmissionReview of %s with a request", admissionv1.SchemeGroupVersion)
	case schema.GroupVersionKind(review.Request.Kind) != h.kind.GroupVersionKind():
		err = fmt.Errorf("this webhook is for %s, not for %s: correct the rules of its configuration", h.kind.GroupVersionKind(), review.Request.Kind)
	}
	if err != nil {
		return nil, &failure{error: err, code: http.StatusBadRequest}
	}
	review.Request.Object.Raw, review.Request.OldObject.Raw = object, oldObject
	return review, nil
}

// timeoutOf leaves a tenth of the API server's time for an answer that says what took so long.
func timeoutOf(r *http.Request) time.Duration {
	timeout, err := time.ParseDuration(r.URL.Query().Get("timeout"))
	if err != nil || timeout <= 0 {
		timeout = defaultTimeout
	}
	return timeout - timeout/10
}
