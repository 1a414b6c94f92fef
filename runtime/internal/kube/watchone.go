package kube

import (
	"bufio"
	"context"

	"k8s.io/apimachinery/pkg/fields"
)

// WatchOne streams the present state of one object, if it exists, and then its changes, until ctx ends or the server
// ends the watch. Unlike StreamList, it works on a server that has no streaming lists.
func (c *Client) WatchOne(ctx context.Context, res Resource, key Key) (*Stream, error) {
	scope := Scope{Namespace: key.Namespace, Fields: fields.OneTermEqualSelector("metadata.name", key.Name).String()}
	ctx, cancel := context.WithCancel(ctx)
	body, err := collection(c.watches, res, scope).Param("watch", "true").Stream(ctx)
	if err != nil {
		cancel()
		return nil, explain("watch", res.GroupResource(), err)
	}
	return &Stream{body: body, cancel: cancel, reader: bufio.NewReader(body)}, nil
}
