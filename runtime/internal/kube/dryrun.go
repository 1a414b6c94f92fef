package kube

import (
	"context"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
)

// TryCreate returns what the server would answer to a create, and stores nothing.
func (c *Client) TryCreate(ctx context.Context, res Resource, key Key, manifest map[string]any) error {
	body, err := json.Marshal(manifest)
	if err != nil {
		return err
	}
	req := c.request(http.MethodPost, res, key.Namespace).Param("dryRun", metav1.DryRunAll)
	req.SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body)
	_, err = sendFor(ctx, "create", res.GroupResource(), key, req)
	return err
}
