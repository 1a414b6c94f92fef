package kube

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/rest"
)

// replyTimeout is twice what a server gives a request by default. A reply that
// is later was lost on a connection that stays open, and a list has no other deadline.
const replyTimeout = 2 * time.Minute

// Client sends requests for any resource.
type Client struct {
	// Config is the caller's, with defaults filled in.
	Config *rest.Config
	HTTP   *http.Client
	rest   *rest.RESTClient
	// watches has no timeout, which would cut each watch, and no rate limit, as in client-go.
	watches *rest.RESTClient
}

// NewClient returns a client.
func NewClient(config *rest.Config) (*Client, error) {
	if config == nil {
		return nil, errors.New("the rest.Config is nil")
	}
	config = rest.CopyConfig(config)
	if config.QPS == 0 {
		config.QPS = -1 // the server's priority and fairness does this better
	}
	if config.UserAgent == "" {
		config.UserAgent = rest.DefaultKubernetesUserAgent()
	}
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}

	// The REST client decodes nothing but failures.
	failures := runtime.NewScheme()
	failures.AddUnversionedTypes(schema.GroupVersion{Version: "v1"}, &metav1.Status{})
	own := rest.CopyConfig(config)
	own.APIPath = ""
	own.ContentConfig = rest.ContentConfig{
		// client-go puts this group into the errors that it makes up, whatever was asked for.
		GroupVersion:         &schema.GroupVersion{Version: "v1"},
		NegotiatedSerializer: serializer.NewCodecFactory(failures).WithoutConversion(),
	}
	client, err := rest.UnversionedRESTClientForConfigAndClient(own, httpClient)
	if err != nil {
		return nil, err
	}
	patient := *httpClient
	patient.Timeout, own.QPS, own.RateLimiter = 0, -1, nil
	watches, err := rest.UnversionedRESTClientForConfigAndClient(own, &patient)
	if err != nil {
		return nil, err
	}
	return &Client{Config: config, HTTP: httpClient, rest: client, watches: watches}, nil
}

func (c *Client) request(method string, res Resource, namespace string) *rest.Request {
	return newRequest(c.rest, method, res, namespace)
}

func newRequest(client *rest.RESTClient, method string, res Resource, namespace string) *rest.Request {
	return client.Verb(method).AbsPath(res.root(), res.Version).
		NamespaceIfScoped(namespace, res.Namespaced && (namespace != "" || method != http.MethodGet)).
		Resource(res.Resource).SetHeader("Accept", res.accept(false)).
		Param("pretty", "false") // The server indents for a user agent such as curl-operator, which would change the digests.
}

func (c *Client) named(method string, res Resource, key Key) *rest.Request {
	if res.Namespaced && key.Namespace == "" && method == http.MethodGet {
		return c.request(method, res, "").Namespace("").Name(key.Name) // refused, with a reason
	}
	return c.request(method, res, key.Namespace).Name(key.Name)
}

// send returns a BadRequest for a request that cannot be made, as for a name
// with a slash: like a refusal by the server, that leaves nothing in doubt.
func send(ctx context.Context, verb string, resource schema.GroupResource, req *rest.Request) ([]byte, error) {
	if err := req.Error(); err != nil {
		return nil, apierrors.NewBadRequest(fmt.Sprintf("cannot %s %s: %v", verb, resource, err))
	}
	ctx, cancel := context.WithTimeout(ctx, replyTimeout)
	defer cancel()
	result := req.Do(ctx)
	if err := result.Error(); err != nil {
		return nil, explain(verb, resource, err)
	}
	return result.Raw()
}

// Denied reports whether err is a refusal by RBAC. Admission and quota also
// answer 403, and only the text tells them apart.
func Denied(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), `" cannot `)
}

// explain adds the remedy to a refusal by RBAC.
func explain(verb string, resource schema.GroupResource, err error) error {
	if !Denied(err) {
		return err
	}
	return fmt.Errorf("%w: grant verb %q on resource %q in API group %q to this account (apply config/rbac)",
		err, verb, resource.Resource, resource.Group)
}

func decode(res Resource, body []byte, err error) (*Object, error) {
	if err != nil {
		return nil, err
	}
	obj := unwrap(body).Decode(res)
	if obj.Value.GetName() == "" {
		return nil, fmt.Errorf("the server's reply is not a %s", res.Kind)
	}
	return obj, nil
}

// Get reads the live object. As everywhere, check Object.Err too.
func (c *Client) Get(ctx context.Context, res Resource, key Key) (*Object, error) {
	body, err := sendFor(ctx, "get", res.GroupResource(), key, c.named(http.MethodGet, res, key))
	return decode(res, body, err)
}

// GetJSON is Get with a reply that has Object.Status.
func (c *Client) GetJSON(ctx context.Context, res Resource, key Key) (*Object, error) {
	body, err := c.GetRaw(ctx, res, key)
	return decode(res, body, err)
}

// GetRaw returns the JSON of an object, with the fields that its Go type lacks.
func (c *Client) GetRaw(ctx context.Context, res Resource, key Key) ([]byte, error) {
	req := c.named(http.MethodGet, res, key).SetHeader("Accept", runtime.ContentTypeJSON)
	return sendFor(ctx, "get", res.GroupResource(), key, req)
}

// Create sends a new object.
func (c *Client) Create(ctx context.Context, res Resource, obj Typed, manager string) (*Object, error) {
	return put(ctx, "create", c.request(http.MethodPost, res, obj.GetNamespace()), res, obj, manager)
}

// Update replaces an object.
func (c *Client) Update(ctx context.Context, res Resource, obj Typed, manager string) (*Object, error) {
	return put(ctx, "update", c.named(http.MethodPut, res, KeyOf(obj)), res, obj, manager)
}

func put(ctx context.Context, verb string, req *rest.Request, res Resource, obj Typed, manager string) (*Object, error) {
	if obj.GetObjectKind().GroupVersionKind() != res.GroupVersionKind() {
		obj = obj.DeepCopyObject().(Typed)
		obj.GetObjectKind().SetGroupVersionKind(res.GroupVersionKind())
	}
	body, err := json.Marshal(obj)
	if err != nil {
		return nil, err
	}
	req.Param("fieldManager", manager).SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body)
	body, err = sendFor(ctx, verb, res.GroupResource(), KeyOf(obj), req)
	return decode(res, body, err)
}

// Patch is a merge patch or a forced server-side apply.
type Patch struct {
	Apply       bool
	Subresource string
	Manager     string
	Body        map[string]any
	DryRun      bool
	// Known may return the object that the reply holds, which then is not decoded.
	Known func(Identity) *Object
}

// Patch changes an object.
func (c *Client) Patch(ctx context.Context, res Resource, key Key, patch Patch) (*Object, error) {
	body, err := json.Marshal(patch.Body)
	if err != nil {
		return nil, err
	}
	req := c.named(http.MethodPatch, res, key).Param("fieldManager", patch.Manager)
	if patch.Apply {
		body = escapeForYAML(body)
		req.SetHeader("Content-Type", string(types.ApplyYAMLPatchType)).Param("force", "true")
		// An apply refuses unknown fields whatever this says. Anything else makes the server
		// parse the body a second time, to look for duplicate keys, which a map cannot have.
		req.Param("fieldValidation", metav1.FieldValidationIgnore)
	} else {
		req.SetHeader("Content-Type", string(types.MergePatchType))
	}
	if patch.DryRun {
		req.Param("dryRun", metav1.DryRunAll)
	}
	resource := res.GroupResource()
	if patch.Subresource != "" {
		req.SubResource(patch.Subresource)
		resource.Resource += "/" + patch.Subresource
	}
	body, err = sendFor(ctx, "patch", resource, key, req.Body(body))
	if err == nil && patch.Known != nil {
		if obj := patch.Known(unwrap(body).Identity()); obj != nil {
			return obj, nil
		}
	}
	return decode(res, body, err)
}

// escapeForYAML makes JSON mean the same to the YAML parser that reads an apply.
// Of the characters that JSON leaves bare, it refuses most of these, and takes
// U+0085 for a line break.
func escapeForYAML(body []byte) []byte {
	escaped := make([]byte, 0, len(body))
	for _, r := range string(body) {
		if r >= 0x7f && r <= 0x9f || r == 0xfeff || r == 0xfffe || r == 0xffff {
			escaped = fmt.Appendf(escaped, `\u%04x`, r)
		} else {
			escaped = utf8.AppendRune(escaped, r)
		}
	}
	return escaped
}

// Delete deletes an object, if it has the UID and version that id gives. The
// result is nil if the server did not send the object back.
func (c *Client) Delete(ctx context.Context, res Resource, id Identity, policy metav1.DeletionPropagation) (*Object, error) {
	body, err := json.Marshal(map[string]any{
		"propagationPolicy": policy,
		"preconditions":     metav1.Preconditions{UID: orNil(id.UID), ResourceVersion: orNil(id.Version)},
	})
	if err != nil {
		return nil, err
	}
	req := c.named(http.MethodDelete, res, id.Key).SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body)
	body, err = sendFor(ctx, "delete", res.GroupResource(), id.Key, req)
	if err == nil && isStatus(body) {
		return nil, nil
	}
	return decode(res, body, err)
}

func orNil[T ~string](value T) *T {
	if value == "" {
		return nil
	}
	return &value
}

// Refused reports whether err proves that a write did not happen and that the
// writer's view of the object was not the cause.
func Refused(err error) bool {
	if errors.Is(err, ErrNotServed) {
		return true
	}
	var status apierrors.APIStatus
	if !errors.As(err, &status) {
		return false
	}
	switch code := status.Status().Code; code {
	case http.StatusNotFound, http.StatusConflict, http.StatusRequestTimeout:
		return false
	default:
		return code >= 400 && code < 500
	}
}
