package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/rest"
)

// DefaultPageSize is how many objects one LIST request asks for.
const DefaultPageSize = 500

// Scope narrows a list or a watch on the server.
type Scope struct {
	Namespace string
	Labels    string
	Fields    string
}

// ScopeOf returns the scope that has one object.
func ScopeOf(key Key) Scope {
	return Scope{Namespace: key.Namespace, Fields: fields.OneTermEqualSelector("metadata.name", key.Name).String()}
}

func collection(client *rest.RESTClient, res Resource, scope Scope) *rest.Request {
	req := newRequest(client, http.MethodGet, res, scope.Namespace)
	if scope.Labels != "" {
		req.Param("labelSelector", scope.Labels)
	}
	if scope.Fields != "" {
		req.Param("fieldSelector", scope.Fields)
	}
	return req
}

// List gives every object of one consistent snapshot to each, and returns the
// snapshot's version. Only one page is in memory at a time. A pageSize of 0 is no limit.
func (c *Client) List(ctx context.Context, res Resource, scope Scope, pageSize int, each func(Raw)) (string, error) {
	next := ""
	for {
		req := collection(c.rest, res, scope).SetHeader("Accept", res.accept(true)).Param("limit", strconv.Itoa(pageSize))
		if next != "" {
			req.Param("continue", next)
		}
		body, err := send(ctx, "list", res.GroupResource(), req)
		if err != nil {
			return "", err
		}
		meta, err := readPage(unwrap(body), each)
		if err != nil {
			return "", fmt.Errorf("the server's reply is not a list of %s: %w", res, err)
		}
		next = meta.Continue
		if next == "" {
			return meta.ResourceVersion, nil
		}
	}
}

var errNoItems = errors.New("it has no items")

// readPage refuses a page that was cut short, and a reply that is no list. Either
// would read as deletions.
func readPage(page Raw, each func(Raw)) (meta metav1.ListMeta, err error) {
	if page.proto {
		if page.data == nil {
			return meta, errTruncated
		}
		for number, item := range protoFields(page.data) {
			if number == 2 {
				each(Raw{data: item, proto: true})
			}
		}
		err = meta.Unmarshal(protoField(page.data, 1))
		return meta, err
	}
	if skipValue(page.data, skipSpace(page.data, 0)) < 0 {
		return meta, errTruncated
	}
	var rawMeta []byte
	hasItems := false
	for part := range jsonParts(page.data) {
		switch string(part.name) {
		case "metadata":
			rawMeta = part.value
		case "items":
			hasItems = true
			for item := range jsonParts(part.value) {
				each(Raw{data: item.value})
			}
		}
	}
	if !hasItems && !strings.HasSuffix(jsonString(jsonMember(page.data, "kind").value), "List") {
		return meta, errNoItems
	}
	err = json.Unmarshal(rawMeta, &meta)
	return meta, err
}
