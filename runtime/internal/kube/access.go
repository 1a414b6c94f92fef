package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// ErrNoReviews means that the server will not say what a client may do.
var ErrNoReviews = errors.New("the server does not answer SelfSubjectAccessReviews")

// Access is something that a client may be allowed to do. An empty Namespace or Name means all.
type Access struct {
	Verb        string `json:"verb"`
	Group       string `json:"group"`
	Resource    string `json:"resource"`
	Subresource string `json:"subresource"`
	Namespace   string `json:"namespace"`
	Name        string `json:"name"`
}

// User is whom a token belongs to.
type User struct {
	Name   string              `json:"username"`
	UID    string              `json:"uid"`
	Groups []string            `json:"groups"`
	Extra  map[string][]string `json:"extra"`
}

// reviewStatus is what is used here of the status of any review. The real types would link their API groups.
type reviewStatus struct {
	Allowed       bool `json:"allowed"`
	Authenticated bool `json:"authenticated"`
	User          User `json:"user"`
}

func (c *Client) review(ctx context.Context, group, resource string, spec map[string]any) (reviewStatus, error) {
	var reply struct{ Status reviewStatus }
	body, err := json.Marshal(map[string]any{"spec": spec})
	if err != nil {
		return reply.Status, err
	}
	req := c.rest.Post().AbsPath("apis", group, "v1", resource).
		SetHeader("Accept", runtime.ContentTypeJSON).SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body)
	body, err = send(ctx, "create", schema.GroupResource{Group: group, Resource: resource}, req)
	if err == nil {
		err = json.Unmarshal(body, &reply)
	}
	return reply.Status, err
}

// Allowed asks the server whether this client has an access. A 404 is not ErrNoReviews, for a proxy may send one in passing.
func (c *Client) Allowed(ctx context.Context, access Access) (bool, error) {
	status, err := c.review(ctx, "authorization.k8s.io", "selfsubjectaccessreviews", map[string]any{"resourceAttributes": access})
	if apierrors.IsForbidden(err) || apierrors.IsMethodNotSupported(err) {
		return false, fmt.Errorf("%w: %w", ErrNoReviews, err)
	}
	return status.Allowed, err
}

// Authenticate asks the server whose a token is.
func (c *Client) Authenticate(ctx context.Context, token string) (user User, authenticated bool, err error) {
	status, err := c.review(ctx, "authentication.k8s.io", "tokenreviews", map[string]any{"token": token})
	return status.User, status.Authenticated, err
}

// Authorize asks the server whether a user may use a path that names no resource.
func (c *Client) Authorize(ctx context.Context, user User, verb, path string) (bool, error) {
	status, err := c.review(ctx, "authorization.k8s.io", "subjectaccessreviews", map[string]any{
		"user": user.Name, "uid": user.UID, "groups": user.Groups, "extra": user.Extra,
		"nonResourceAttributes": map[string]string{"verb": verb, "path": path},
	})
	return status.Allowed, err
}
