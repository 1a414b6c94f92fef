package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Serves asks discovery whether the server has a resource. Its no is the server's
// own word. A 404 is not, for it looks the same from a proxy in the server's place.
func (c *Client) Serves(ctx context.Context, res Resource) (bool, error) {
	served, err := c.Offers(ctx, res)
	if !apierrors.IsNotFound(err) {
		return served, err
	}
	versions, err := c.versions(ctx, res)
	if slices.Contains(versions, res.Version) {
		return false, fmt.Errorf("discovery names %s, and does not describe it", res.GroupVersion())
	}
	return false, err
}

// ServesAnyVersion asks discovery whether the server has a resource of a named group at all.
func (c *Client) ServesAnyVersion(ctx context.Context, res Resource) (bool, error) {
	versions, err := c.versions(ctx, res)
	for _, version := range versions {
		res.Version = version
		if served, err := c.Offers(ctx, res); served || err != nil {
			return served, err
		}
	}
	return false, err
}

// versions returns the served versions of the resource's group.
func (c *Client) versions(ctx context.Context, res Resource) (versions []string, err error) {
	var list metav1.APIGroupList
	if err := c.discover(ctx, res, "/apis", "APIGroupList", &list); err != nil {
		return nil, err
	}
	for _, group := range list.Groups {
		for _, version := range group.Versions {
			if group.Name == res.Group {
				versions = append(versions, version.Version)
			}
		}
	}
	return versions, nil
}

// Offers is the first request of Serves. Its error is NotFound if the resource's
// version is unknown to whoever answers.
func (c *Client) Offers(ctx context.Context, res Resource) (bool, error) {
	var list metav1.APIResourceList
	err := c.discover(ctx, res, res.root()+"/"+res.Version, "APIResourceList", &list)
	return slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Name == res.Resource }), err
}

func (c *Client) discover(ctx context.Context, res Resource, path, kind string, into runtime.Object) error {
	req := c.rest.Get().AbsPath(path).SetHeader("Accept", runtime.ContentTypeJSON)
	body, err := send(ctx, "list", res.GroupResource(), req)
	if err != nil {
		return err
	}
	if json.Unmarshal(body, into) != nil || into.GetObjectKind().GroupVersionKind().Kind != kind {
		return fmt.Errorf("the server's reply for %s is not an %s", path, kind)
	}
	return nil
}
