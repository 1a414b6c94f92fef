package kube

import (
	"errors"
	"net/http/httptest"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestCallOf(t *testing.T) {
	for request, want := range map[string]Call{
		"GET /version":                      {Verb: "get"},
		"GET /apis/apps/v1":                 {Verb: "get"},
		"GET /api/v1/pods?labelSelector=a":  {Verb: "list", Resource: "pods"},
		"GET /api/v1/pods?watch=true":       {Verb: "watch", Resource: "pods"},
		"DELETE /api/v1/namespaces/n":       {Verb: "delete", Resource: "namespaces", Key: Key{Name: "n"}},
		"PUT /api/v1/namespaces/n/finalize": {Verb: "update", Resource: "namespaces", Subresource: "finalize", Key: Key{Name: "n"}},
		"DELETE /api/v1/namespaces/n/pods":  {Verb: "deletecollection", Resource: "pods", Key: Key{Namespace: "n"}},
		"POST /api/v1/nodes?dryRun=All":     {Verb: "create", Resource: "nodes", DryRun: true},
		"GET /api/v1/nodes/api/proxy/a/b":   {Verb: "get", Resource: "nodes", Subresource: "proxy", Key: Key{Name: "api"}},
		"PATCH /clusters/c/apis/apps/v1/namespaces/n/deployments/d/scale": {
			Verb: "patch", Group: "apps", Resource: "deployments", Subresource: "scale", Key: Key{Namespace: "n", Name: "d"},
		},

		"GET /api/endpoints/1/kubernetes/api/v1/pods": {Verb: "list", Resource: "pods"},
		"GET /apis/kubernetes/apis/a.io/beta/widgets": {Verb: "list", Group: "a.io", Resource: "widgets"},
	} {
		method, target, _ := strings.Cut(request, " ")
		if got := CallOf(httptest.NewRequest(method, target, nil)); got != want {
			t.Errorf("%s: %+v", request, got)
		}
	}
}

func TestAFailureIsNamedWithoutItsText(t *testing.T) {
	for err, want := range map[error]string{
		nil:                   "",
		errors.New("hunter2"): "NoReply",
		&apierrors.StatusError{ErrStatus: metav1.Status{Code: 403, Reason: "hunter2"}}: "Forbidden",
		&apierrors.StatusError{ErrStatus: metav1.Status{Code: 422}}:                    "UnprocessableEntity",
		&apierrors.StatusError{ErrStatus: metav1.Status{Code: 499}}:                    "Status499",
	} {
		if got := FailureOf(err); got != want {
			t.Errorf("%v: %q, want %q", err, got, want)
		}
	}
}
