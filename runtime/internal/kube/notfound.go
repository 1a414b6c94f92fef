package kube

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
)

// ErrNotServed is a 404 that says nothing about the object that was asked for.
// A proxy has answered in the server's place, or the version is not served just
// now. The object may well exist, so apierrors.IsNotFound is false for it.
var ErrNotServed = errors.New("the request's path is not served")

// sendFor is send for a request about one object. Its error is NotFound only if
// the server itself says that the object, or the namespace to put it in, is missing.
func sendFor(ctx context.Context, verb string, resource schema.GroupResource, key Key, req *rest.Request) ([]byte, error) {
	body, err := send(ctx, verb, resource, req)
	if !apierrors.IsNotFound(err) {
		return body, err
	}
	kind, name := missingObject(err)
	mayCreate := verb != "get" && verb != "delete"
	if name != "" && name == key.Name || mayCreate && kind == "namespaces" {
		return nil, err
	}
	return nil, fmt.Errorf("cannot %s %s %s: %w (%s): "+
		"if that lasts, install the current CRD, or check any proxy before the server",
		verb, resource, Name(key), ErrNotServed, err.Error())
}

// missingObject returns the object that a NotFound is about, if it is about one.
// The details alone do not tell, for client-go fills them in from the request
// when a reply has none. The server's own message also quotes the name.
func missingObject(err error) (kind, name string) {
	var failure apierrors.APIStatus
	if !errors.As(err, &failure) {
		return "", ""
	}
	status := failure.Status()
	if status.Details == nil || !strings.Contains(status.Message, strconv.Quote(status.Details.Name)) {
		return "", ""
	}
	return status.Details.Kind, status.Details.Name
}
