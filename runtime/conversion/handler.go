package conversion

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/klog/v2"

	"github.com/ctrlgen/ctrlgen/runtime/internal/compat"
	"github.com/ctrlgen/ctrlgen/runtime/internal/guard"
	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
	"github.com/ctrlgen/ctrlgen/runtime/internal/serving"
)

// largestBody is ample for one object. An API server converts even a list item by item, as it reads them from etcd.
const largestBody = 7 << 20

// review is a ConversionReview of apiextensions.k8s.io/v1, with its objects as trees.
type review struct {
	metav1.TypeMeta `json:",inline"`
	Request         *request  `json:"request,omitempty"`
	Response        *response `json:"response,omitempty"`
}

type request struct {
	UID               types.UID         `json:"uid"`
	DesiredAPIVersion string            `json:"desiredAPIVersion"`
	Objects           []jsontree.Object `json:"objects"`
}

type response struct {
	UID              types.UID         `json:"uid"`
	ConvertedObjects []jsontree.Object `json:"convertedObjects"`
	Result           metav1.Status     `json:"result"`
}

func (c *converter) handler(meter serving.Meter) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		done := meter()
		call, code, err := readReview(w, r)
		if err != nil {
			klog.FromContext(r.Context()).Error(err, "A call of a webhook failed", "webhook", r.URL.Path)
			http.Error(w, err.Error(), code)
			done(code, false)
			return
		}

		answer, panicked := c.answer(r.Context(), call.Request)
		reply, _ := json.Marshal(review{TypeMeta: call.TypeMeta, Response: answer}) // trees always encode
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(reply) // a caller that has gone reports that itself
		done(http.StatusOK, panicked)
	})
}

// readReview returns an error with the status code to answer with.
func readReview(w http.ResponseWriter, r *http.Request) (call review, code int, err error) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, largestBody))
	if _, tooLarge := compat.AsType[*http.MaxBytesError](err); tooLarge {
		return call, http.StatusRequestEntityTooLarge, fmt.Errorf("the body is over %d MiB", largestBody>>20)
	}
	if err == nil {
		err = json.Unmarshal(body, &call)
	}
	if err == nil && call.Request == nil {
		err = errors.New("it has no request")
	}
	if err != nil {
		return call, http.StatusBadRequest, fmt.Errorf("the body is no ConversionReview: %w", err)
	}
	return call, http.StatusOK, nil
}

func (c *converter) answer(ctx context.Context, call *request) (_ *response, panicked bool) {
	answer := &response{UID: call.UID, Result: metav1.Status{Status: metav1.StatusSuccess}}
	for _, obj := range call.Objects {
		namespace, _ := lookup(obj, []string{"metadata", "namespace"}).(string)
		name, _ := lookup(obj, []string{"metadata", "name"}).(string)
		var err error
		log := klog.FromContext(ctx)
		value, stack := guard.Call(func() { obj, err = c.convert(ctx, obj, path.Base(call.DesiredAPIVersion)) })
		if stack != nil {
			err, log = fmt.Errorf("the conversion panicked: %v", value), log.WithValues("stack", string(stack))
		}
		if err != nil {
			log.Error(err, "A conversion failed", "kind", c.Kind, "namespace", namespace, "name", name)
			message := fmt.Sprintf("%s %s: %v", c.Kind, path.Join(namespace, name), err)
			return &response{UID: call.UID, Result: metav1.Status{Status: metav1.StatusFailure, Message: message}}, stack != nil
		}
		answer.ConvertedObjects = append(answer.ConvertedObjects, obj)
	}
	return answer, false
}
