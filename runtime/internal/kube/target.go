package kube

import (
	"net/http"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Target is what a request's path names.
type Target struct {
	Resource                     schema.GroupVersionResource
	Namespace, Name, Subresource string
}

// ParsePath reports false for a path that names no resource.
func ParsePath(path string) (t Target, ok bool) {
	parts := strings.Split(strings.Trim(path, "/"), "/")
	switch {
	case parts[0] == "api" && len(parts) > 2:
		t.Resource.Version, parts = parts[1], parts[2:]
	case parts[0] == "apis" && len(parts) > 3:
		t.Resource.Group, t.Resource.Version, parts = parts[1], parts[2], parts[3:]
	default:
		return t, false
	}
	if parts[0] == "namespaces" && len(parts) > 2 && parts[2] != "status" && parts[2] != "finalize" {
		t.Namespace, parts = parts[1], parts[2:]
	}
	parts = append(parts, "", "")
	t.Resource.Resource, t.Name, t.Subresource = parts[0], parts[1], parts[2]
	return t, true
}

// WriteVerb names a method that writes as RBAC does, and returns "" for any other.
func WriteVerb(method string) string { return writeVerbs[method] }

var writeVerbs = map[string]string{
	http.MethodPost:   "create",
	http.MethodPut:    "update",
	http.MethodPatch:  "patch",
	http.MethodDelete: "delete",
}

// VerbOf names a request as RBAC does.
func VerbOf(r *http.Request, target Target) string {
	watches, _ := strconv.ParseBool(r.URL.Query().Get("watch"))
	switch {
	case r.Method == http.MethodDelete && target.Name == "":
		return "deletecollection"
	case r.Method != http.MethodGet:
		return WriteVerb(r.Method)
	case watches:
		return "watch"
	case target.Name == "":
		return "list"
	default:
		return "get"
	}
}
