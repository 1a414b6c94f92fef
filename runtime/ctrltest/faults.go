package ctrltest

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/wire"
)

// FailRequests fails the controller's requests of one sort until stop is called. request
// is a verb, a resource and perhaps a name, as Writes lists them: "patch statefulsets",
// "patch widgets/status a". The verbs are RBAC's, so an apply is a patch, and what Writes
// lists as "delete pods" with no name is "deletecollection pods".
//
// An error of package apierrors arrives as the server's reply, with no Retry-After. Any other
// is a failure to reach the server; after io.EOF or a connection reset, client-go repeats a
// read by itself. Neither the server nor Writes hears of the request. The test fails if it
// ends and no request has matched.
func (e *Env) FailRequests(request string, err error) (stop func()) {
	e.t.Helper()
	f := e.addFault(request, err, false)
	return func() { e.faults.stop(f) }
}

// FailNextRequest is FailRequests for one request.
func (e *Env) FailNextRequest(request string, err error) {
	e.t.Helper()
	e.addFault(request, err, true)
}

var requestVerbs = []string{"get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"}

func (e *Env) addFault(request string, err error, once bool) *fault {
	e.t.Helper()
	words := strings.Fields(request)
	switch {
	case e.setup == nil:
		e.t.Fatal("ctrltest: only a controller in this process can have its requests failed: use ctrltest.Start, not StartServer")
	case err == nil:
		e.t.Fatalf("ctrltest: failing %q needs an error", request)
	case len(words) < 2 || len(words) > 3 || !slices.Contains(requestVerbs, words[0]):
		e.t.Fatalf(`ctrltest: %q is no request: write it as "patch configmaps" or "patch widgets/status a", with one of the verbs %s`,
			request, strings.Join(requestVerbs, ", "))
	}
	words = append(words, "")
	f := &fault{request: call{verb: words[0], resource: words[1], name: words[2]}, err: err, once: once}
	e.faults.add(f)
	e.t.Cleanup(func() {
		disturbed := e.exploring != nil && !e.exploring.Clean() // then the controller may have no need of the request
		if unmet := e.faults.unmet(f); unmet != nil && !e.t.Failed() && !disturbed {
			e.t.Errorf("ctrltest: %v", unmet)
		}
		e.faults.stop(f)
	})
	return f
}

// A call is a request as tests name it.
type call struct{ verb, resource, name string }

func (c call) String() string { return strings.TrimSpace(c.verb + " " + c.resource + " " + c.name) }

type fault struct {
	request call // with no name, for every object
	err     error
	once    bool

	met, stopped bool
	// others are the sorts of request that went by.
	others []string
}

// faults are those of a test, the oldest first.
type faults struct {
	mu   sync.Mutex
	list []*fault
}

func (fs *faults) add(f *fault) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	fs.list = append(fs.list, f)
}

func (fs *faults) stop(f *fault) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	f.stopped = true
}

func (fs *faults) any() bool {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	return slices.ContainsFunc(fs.list, func(f *fault) bool { return !f.stopped })
}

func (fs *faults) unmet(f *fault) error {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if f.met {
		return nil
	}
	return fmt.Errorf("%q was to fail, and the controller sent no such request; meanwhile it sent %q", f.request, f.others)
}

// meet returns the error for a request, or nil. A dry run does not use up a fault.
func (fs *faults) meet(c call, dryRun bool) error {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	var err error
	for _, f := range fs.list {
		wanted := f.request
		wanted.name = cmp.Or(wanted.name, c.name)
		switch {
		case f.stopped, f.once && (dryRun || err != nil):
		case wanted == c:
			f.met, f.stopped, err = true, f.once, cmp.Or(err, f.err)
		case !f.met && !slices.Contains(f.others, c.String()):
			f.others = append(f.others, c.String())
		}
	}
	return err
}

func (fs *faults) inject(next http.RoundTripper) http.RoundTripper {
	return wire.RoundTripper(func(r *http.Request) (*http.Response, error) {
		target, ok := kube.ParsePath(r.URL.Path)
		if !ok || wire.IsForHarness(r) || !fs.any() {
			return next.RoundTrip(r)
		}
		r, body, err := wire.ReadRequest(r)
		if err != nil {
			return nil, err
		}
		c := call{verb: kube.VerbOf(r, target), resource: path.Join(target.Resource.Resource, target.Subresource), name: target.Name}
		if c.verb == "create" && c.name == "" {
			c.name = wire.NameIn(r.Header, body)
		}
		err = fs.meet(c, r.URL.Query().Has("dryRun"))
		var refusal apierrors.APIStatus
		switch {
		case err == nil:
			return next.RoundTrip(r)
		case errors.As(err, &refusal):
			return wire.StatusReply(r, refusal.Status())
		default:
			return nil, err
		}
	})
}
