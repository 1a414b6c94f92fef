// Package wire reads and makes HTTP messages, for the parts of the test harness that stand between a client and a server.
package wire

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"
)

// RoundTripper makes a function an http.RoundTripper.
type RoundTripper func(*http.Request) (*http.Response, error)

// RoundTrip calls f.
func (f RoundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

type harnessKey struct{}

// ForHarness marks requests that the harness sends through the controller's client.
func ForHarness(ctx context.Context) context.Context {
	return context.WithValue(ctx, harnessKey{}, true)
}

// IsForHarness reports whether a request has the mark of [ForHarness].
func IsForHarness(r *http.Request) bool { return r.Context().Value(harnessKey{}) != nil }

// ReadRequest returns a request that can still be sent, and its body.
func ReadRequest(r *http.Request) (*http.Request, []byte, error) {
	if r.Body == nil {
		return r, nil, nil
	}
	r = r.Clone(r.Context()) // a RoundTripper must not change its argument
	body, err := reread(&r.Body)
	return r, body, err
}

// ReadReply returns the body of a reply, which can then be read again and need not be closed.
func ReadReply(reply *http.Response) ([]byte, error) { return reread(&reply.Body) }

func reread(body *io.ReadCloser) ([]byte, error) {
	data, err := io.ReadAll(*body)
	err = errors.Join(err, (*body).Close())
	*body = io.NopCloser(bytes.NewReader(data))
	return data, err
}

// Decode reads an object in JSON or YAML, or a built-in one in protobuf.
func Decode(contentType string, body []byte) (*unstructured.Unstructured, error) {
	u := new(unstructured.Unstructured)
	if strings.HasPrefix(contentType, runtime.ContentTypeProtobuf) {
		typed, _, err := scheme.Codecs.UniversalDeserializer().Decode(body, nil, nil)
		if err == nil {
			u.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
		}
		return u, err
	}
	if json.Unmarshal(body, &u.Object) == nil {
		return u, nil
	}
	body, err := yaml.YAMLToJSON(body)
	if err == nil {
		err = json.Unmarshal(body, &u.Object)
	}
	return u, err
}

// NameIn returns the name of the object in a message, or "".
func NameIn(header http.Header, body []byte) string {
	object, err := Decode(header.Get("Content-Type"), body)
	if err != nil {
		return ""
	}
	return object.GetName()
}

// Reply answers a request with a value in JSON.
func Reply(r *http.Request, code int, value any) (*http.Response, error) {
	body, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return &http.Response{
		StatusCode: code, Status: strconv.Itoa(code) + " " + http.StatusText(code), Request: r,
		Header: http.Header{"Content-Type": {runtime.ContentTypeJSON}},
		Body:   io.NopCloser(bytes.NewReader(body)), ContentLength: int64(len(body)),
	}, nil
}

// StatusReply returns the reply of a server that refuses a request. It has no Retry-After, which client-go would obey
// by itself, hiding the refusal from the code under test.
func StatusReply(r *http.Request, status metav1.Status) (*http.Response, error) {
	status.APIVersion, status.Kind, status.Status = "v1", "Status", metav1.StatusFailure
	status.Code = cmp.Or(status.Code, http.StatusInternalServerError)
	return Reply(r, int(status.Code), status)
}
