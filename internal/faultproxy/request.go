package faultproxy

import (
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"
)

// Request is one request to the proxy.
type Request struct {
	Time time.Time
	// Verb is as in RBAC: get, list, watch, create, update, patch (an apply too),
	// delete or deletecollection.
	Verb                         string
	Group, Resource, Subresource string
	Namespace, Name              string
	Query                        url.Values
	ContentType                  string
	Body                         []byte
	// Code is the reply's status, even if that was dropped, or 0 before there is one.
	Code int
}

func (r Request) String() string {
	return fmt.Sprintf("%s %s %s: %d", r.Verb, path.Join(r.Resource, r.Subresource), path.Join(r.Namespace, r.Name), r.Code)
}

// Streaming reports whether the request is a watch that also asks for the initial objects.
func (r Request) Streaming() bool { return r.Query.Get("sendInitialEvents") == "true" }

// stream is equal for the successive watches of one cache.
func (r Request) stream() string {
	return fmt.Sprintf("%q", []string{
		r.Group, r.Resource, r.Namespace, r.Query.Get("labelSelector"), r.Query.Get("fieldSelector"),
	})
}

func parse(r *http.Request, body []byte) (Request, error) {
	factory := request.RequestInfoFactory{
		APIPrefixes:          sets.NewString("api", "apis"),
		GrouplessAPIPrefixes: sets.NewString("api"),
	}
	info, err := factory.NewRequestInfo(r)
	if err != nil {
		return Request{}, err
	}
	return Request{
		Time:        time.Now(),
		Verb:        info.Verb,
		Group:       info.APIGroup,
		Resource:    info.Resource,
		Subresource: info.Subresource,
		Namespace:   info.Namespace,
		Name:        info.Name,
		Query:       r.URL.Query(),
		ContentType: r.Header.Get("Content-Type"),
		Body:        body,
	}, nil
}

// Write is the verb of a Match that stands for every verb that changes something.
const Write = "write"

// Match selects requests. An empty field matches anything.
type Match struct {
	Verb string
	// Resource is as in RBAC: "widgets" does not match "widgets/status".
	Resource        string
	Namespace, Name string
	// Code is useful only for requests that have been answered.
	Code int
	// Func must not call the proxy.
	Func func(Request) bool
}

func (m Match) matches(r Request) bool {
	writes := []string{"create", "update", "patch", "delete", "deletecollection"}
	return (m.Verb == "" || m.Verb == r.Verb || m.Verb == Write && slices.Contains(writes, r.Verb)) &&
		(m.Resource == "" || m.Resource == path.Join(r.Resource, r.Subresource)) &&
		(m.Namespace == "" || m.Namespace == r.Namespace) &&
		(m.Name == "" || m.Name == r.Name) &&
		(m.Code == 0 || m.Code == r.Code) &&
		(m.Func == nil || m.Func(r))
}

// Requests returns the matching requests since the start or Reset, in order of arrival.
func (p *Proxy) Requests(m Match) []Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	var found []Request
	for _, r := range p.log {
		if m.matches(*r) {
			found = append(found, *r)
		}
	}
	return found
}

// Count returns the number of matching requests since the start or Reset.
func (p *Proxy) Count(m Match) int { return len(p.Requests(m)) }

// Reset forgets the recorded requests. Faults stay.
func (p *Proxy) Reset() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.log = nil
}
