package kube

import (
	"context"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
)

// GetRaw returns the JSON of an object, with the fields that its Go type lacks.
func (c *Client) GetRaw(ctx context.Context, res Resource, key Key) ([]byte, error) {
	req := c.named(http.MethodGet, res, key).SetHeader("Accept", runtime.ContentTypeJSON)
	return sendFor(ctx, "get", res.GroupResource(), key, req)
}

// TryPatch returns what the server would answer to a merge patch, and stores nothing.
func (c *Client) TryPatch(ctx context.Context, res Resource, key Key, manager string, patch map[string]any) error {
	body, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	req := c.named(http.MethodPatch, res, key).Param("fieldManager", manager).Param("dryRun", metav1.DryRunAll)
	req.SetHeader("Content-Type", string(types.MergePatchType)).Body(body)
	_, err = sendFor(ctx, "patch", res.GroupResource(), key, req)
	return err
}
