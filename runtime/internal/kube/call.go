package kube

import (
	"errors"
	"net/http"
	"slices"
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

// CallOf reads a request to the API server, which may be served below any path.
func CallOf(r *http.Request) Call {
	query := r.URL.Query()
	call := Call{Verb: strings.ToLower(r.Method), DryRun: query.Has("dryRun")}
	parts := strings.Split(r.URL.Path, "/")
	root := slices.IndexFunc(parts, func(part string) bool { return part == "api" || part == "apis" })
	switch {
	case root >= 0 && parts[root] == "api" && len(parts) > root+2:
		parts = parts[root+2:]
	case root >= 0 && len(parts) > root+3:
		call.Group, parts = parts[root+1], parts[root+3:]
	default:
		return call
	}
	if len(parts) > 2 && parts[0] == "namespaces" && parts[2] != "status" && parts[2] != "finalize" {
		call.Key.Namespace, parts = parts[1], parts[2:]
	}
	parts = append(parts, "", "")
	call.Resource, call.Key.Name, call.Subresource = parts[0], parts[1], parts[2]

	switch collection := call.Key.Name == ""; {
	case r.Method == http.MethodPost:
		call.Verb = "create"
	case r.Method == http.MethodPut:
		call.Verb = "update"
	case r.Header.Get("Content-Type") == string(types.ApplyYAMLPatchType):
		call.Verb = "apply"
	case r.Method == http.MethodDelete && collection:
		call.Verb = "deletecollection"
	case r.Method == http.MethodGet && query.Get("watch") == "true":
		call.Verb = "watch"
	case r.Method == http.MethodGet && collection:
		call.Verb = "list"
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
