package kube

import (
	"cmp"
	"errors"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// NoReply is the failure of a request that the server did not answer.
const NoReply = "NoReply"

// Call is what a request asks for. It has nothing of the body or of a selector.
type Call struct {
	// Verb is that of RBAC, or "apply".
	Verb string
	// Resource is empty for a request that names none, as in discovery.
	Group, Resource, Subresource string
	Key                          Key
	DryRun                       bool
}

// apiRoot finds where the server's own path begins. A built-in group has versions such as v1, and any other has a dot.
var apiRoot = regexp.MustCompile(`/api/v1/|/apis/[^/]+/v\d|/apis/[^/]+\.`)

// CallOf reads a request to the API server, which may be served below a prefix.
func CallOf(r *http.Request) Call {
	call := Call{Verb: strings.ToLower(r.Method), DryRun: r.URL.Query().Has("dryRun")}
	root := apiRoot.FindStringIndex(r.URL.Path)
	if root == nil {
		return call
	}
	target, ok := ParsePath(r.URL.Path[root[0]:])
	if !ok {
		return call
	}
	call.Group, call.Resource, call.Subresource = target.Resource.Group, target.Resource.Resource, target.Subresource
	call.Key = Key{Namespace: target.Namespace, Name: target.Name}
	call.Verb = cmp.Or(VerbOf(r, target), call.Verb)
	if r.Header.Get("Content-Type") == string(types.ApplyYAMLPatchType) {
		call.Verb = "apply"
	}
	return call
}

// FailureOf names the failure of a request in one word, which is empty for nil. It does
// not pass on the server's reason, where an admission webhook can put any text.
func FailureOf(err error) string {
	var status apierrors.APIStatus
	switch {
	case err == nil:
		return ""
	case errors.Is(err, ErrNotServed):
		return "NotServed"
	case apierrors.IsAlreadyExists(err):
		return string(metav1.StatusReasonAlreadyExists)
	case errors.As(err, &status):
		return StatusName(int(status.Status().Code))
	default:
		return NoReply
	}
}

// StatusName returns the name of an HTTP status in one word.
func StatusName(code int) string {
	return ValidReason(http.StatusText(code), "Status"+strconv.Itoa(code))
}
