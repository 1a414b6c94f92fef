package webhook

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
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

func (h hook) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	done := h.meter()
	reply, failed := h.answer(w, r)
	if failed != nil {
		log := klog.FromContext(r.Context()).WithValues("webhook", r.URL.Path)
		if failed.stack != nil {
			log = log.WithValues("stack", string(failed.stack))
		}
		log.Error(failed.error, "A call of a webhook failed")
		http.Error(w, failed.Error(), failed.code)
		done(failed.code, failed.stack != nil)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(reply) // a caller that has gone reports that itself
	done(http.StatusOK, false)
}

func (h hook) answer(w http.ResponseWriter, r *http.Request) ([]byte, *failure) {
	review, failed := h.read(w, r)
	if failed != nil {
		return nil, failed
	}
	request := review.Request
	ctx := WithRequest(r.Context(), Request{
		Operation: request.Operation, User: request.UserInfo, DryRun: ptr.Deref(request.DryRun, false), Subresource: request.SubResource,
	})
	ctx = klog.NewContext(ctx, klog.FromContext(ctx).WithValues(
		"webhook", r.URL.Path, "operation", request.Operation, "namespace", request.Namespace, "name", request.Name))
	v, failed := h.call(ctx, request, timeoutOf(r))
	if failed != nil {
		return nil, failed
	}

	response := &admissionv1.AdmissionResponse{UID: request.UID, Allowed: v.err == nil, Warnings: v.warnings}
	switch {
	case v.err != nil:
		response.Result = refusal(h.kind, request.Name, v.err)
	case v.patch != nil:
		response.Patch, response.PatchType = v.patch, ptr.To(admissionv1.PatchTypeJSONPatch)
	}
	reply, err := json.Marshal(admissionv1.AdmissionReview{TypeMeta: review.TypeMeta, Response: response})
	if err != nil {
		return nil, &failure{error: err, code: http.StatusInternalServerError}
	}
	return reply, nil
}

func (h hook) read(w http.ResponseWriter, r *http.Request) (*admissionv1.AdmissionReview, *failure) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, largestBody))
	if _, tooLarge := compat.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, &failure{error: fmt.Errorf("the body is over %d MiB", largestBody>>20), code: http.StatusRequestEntityTooLarge}
	}
	review := new(admissionv1.AdmissionReview)
	if err == nil {
		err = json.Unmarshal(body, review)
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

// call returns in time, also if the user's function ignores its context.
func (h hook) call(ctx context.Context, request *admissionv1.AdmissionRequest, timeout time.Duration) (verdict, *failure) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	type outcome struct {
		verdict
		panicked any
		stack    []byte
	}
	ended := make(chan outcome, 1)
	go func() {
		var o outcome
		o.panicked, o.stack = guard.Call(func() { o.verdict = h.decide(ctx, request) })
		ended <- o
	}()

	failed := &failure{code: http.StatusInternalServerError}
	late := fmt.Errorf("the webhook gave no answer in %v", timeout)
	select {
	case <-ctx.Done():
		failed.error = late
	case o := <-ended:
		switch {
		case o.stack != nil:
			failed.error, failed.stack = fmt.Errorf("the webhook panicked: %v", o.panicked), o.stack
		case o.err != nil && ctx.Err() != nil:
			failed.error = late
		case errors.Is(o.err, errLookup):
			failed.error = o.err
		default:
			return o.verdict, nil
		}
	}
	return verdict{}, failed
}
