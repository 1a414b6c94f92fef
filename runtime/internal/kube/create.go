package kube

import (
	"context"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/rest"
)

// CreateFrom creates an object from its JSON tree. Like an apply, it refuses unknown fields.
func (c *Client) CreateFrom(ctx context.Context, res Resource, key Key, manager string, manifest map[string]any) (*Object, error) {
	body, err := post(ctx, c.request(http.MethodPost, res, key.Namespace), res, key, manager, manifest)
	return decode(res, body, err)
}

// TryCreate returns the error that CreateFrom would, and stores nothing.
func (c *Client) TryCreate(ctx context.Context, res Resource, key Key, manager string, manifest map[string]any) error {
	req := c.request(http.MethodPost, res, key.Namespace).Param("dryRun", metav1.DryRunAll)
	_, err := post(ctx, req, res, key, manager, manifest)
	return err
}

func post(ctx context.Context, req *rest.Request, res Resource, key Key, manager string, manifest map[string]any) ([]byte, error) {
	body, err := json.Marshal(manifest)
	if err != nil {
		return nil, err
	}
	req.Param("fieldManager", manager).Param("fieldValidation", metav1.FieldValidationStrict)
	req.SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body)
	return sendFor(ctx, "create", res.GroupResource(), key, req)
}
