package explore

import (
	"context"
	"io"
	"net/http"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// A hold keeps the watch events of a resource from the controller.
type hold struct {
	resource schema.GroupResource
	released chan struct{}
}

func (r *Run) hold(resource schema.GroupResource) {
	r.locked(func() {
		r.held = &hold{resource: resource, released: make(chan struct{})}
		r.note("the cache of " + resource.Resource + " falls behind")
	})
	r.lift = r.release
}

func (r *Run) release() {
	r.locked(func() {
		if r.held != nil {
			close(r.held.released)
			r.note("the cache of " + r.held.resource.Resource + " catches up")
			r.held = nil
		}
	})
}

func (r *Run) watch(next http.RoundTripper, req *http.Request, resource schema.GroupResource) (*http.Response, error) {
	reply, err := next.RoundTrip(req)
	if err == nil && reply.StatusCode == http.StatusOK {
		reply.Body = heldBody{ReadCloser: reply.Body, ctx: req.Context(), run: r, resource: resource}
	}
	return reply, err
}

type heldBody struct {
	io.ReadCloser
	ctx      context.Context
	run      *Run
	resource schema.GroupResource
}

// Read looks for a hold once it has data, since it may have been waiting for that from before the hold.
func (b heldBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	var held *hold
	b.run.locked(func() { held = b.run.held })
	if held != nil && held.resource == b.resource {
		select {
		case <-held.released:
		case <-b.ctx.Done():
			return 0, b.ctx.Err()
		}
	}
	return n, err
}
