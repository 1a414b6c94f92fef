package memserver

import (
	"bytes"
	"cmp"
	"io"
	"net/http"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
)

// StatusReply returns the reply of a server that refuses a request.
func StatusReply(r *http.Request, status metav1.Status) (*http.Response, error) {
	status.APIVersion, status.Kind, status.Status = "v1", "Status", metav1.StatusFailure
	status.Code = cmp.Or(status.Code, http.StatusInternalServerError)
	body, err := json.Marshal(status)
	if err != nil {
		return nil, err
	}
	code := int(status.Code)
	return &http.Response{
		StatusCode: code, Status: strconv.Itoa(code) + " " + http.StatusText(code), Request: r,
		Header: http.Header{"Content-Type": {runtime.ContentTypeJSON}},
		Body:   io.NopCloser(bytes.NewReader(body)), ContentLength: int64(len(body)),
	}, nil
}
