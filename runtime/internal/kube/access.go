package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"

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

var accessReviews = Resource{
	GroupVersionResource: schema.GroupVersionResource{
		Group: "authorization.k8s.io", Version: "v1", Resource: "selfsubjectaccessreviews",
	},
	Type: reflect.TypeFor[*accessReview](),
}

// accessReview is the part of a SelfSubjectAccessReview that is used here. The real type would link its API group.
type accessReview struct {
	Spec struct {
		ResourceAttributes Access `json:"resourceAttributes"`
	} `json:"spec"`
	Status struct {
		Allowed bool `json:"allowed"`
	} `json:"status,omitzero"`
}

// Allowed asks the server whether this client has an access.
func (c *Client) Allowed(ctx context.Context, access Access) (bool, error) {
	var review accessReview
	review.Spec.ResourceAttributes = access
	body, err := json.Marshal(review)
	if err != nil {
		return false, err
	}
	req := c.request(http.MethodPost, accessReviews, "").SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body)
	reply, err := send(ctx, "create", accessReviews.GroupResource(), req)
	if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) || apierrors.IsMethodNotSupported(err) {
		return false, fmt.Errorf("%w: %w", ErrNoReviews, err)
	}
	if err != nil {
		return false, err
	}
	err = json.Unmarshal(reply, &review)
	return review.Status.Allowed, err
}
