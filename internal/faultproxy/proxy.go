// Package faultproxy stands between a client and an API server on loopback. It
// records requests, and injects the faults that a controller must survive.
package faultproxy

import (
	"bytes"
	"context"
	"encoding/json"
	"encoding/pem"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"

	"github.com/ctrlgen/ctrlgen/runtime/controlplane"
)

// Proxy is a running proxy. Its methods are safe for concurrent use.
type Proxy struct {
	server    *httptest.Server
	upstream  *url.URL
	transport http.RoundTripper
	stop      context.CancelFunc

	mu       sync.Mutex
	log      []*Request
	rules    []*Rule
	barriers []*barrier
	watches  map[*openWatch]bool
	expired  map[string]int // by stream: how many attempts to resume it get a 410
}

// New starts a proxy that speaks HTTP/2 over TLS, like an API server, and passes
// requests on with upstream's credentials.
func New(upstream *rest.Config) (*Proxy, error) {
	target, _, err := rest.DefaultServerUrlFor(upstream)
	if err != nil {
		return nil, err
	}
	upstream = rest.CopyConfig(upstream)
	upstream.Dial = new(net.Dialer).DialContext // Opts out of client-go's shared connections.
	transport, err := rest.TransportFor(upstream)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	p := &Proxy{
		upstream:  target,
		transport: transport,
		stop:      stop,
		watches:   map[*openWatch]bool{},
		expired:   map[string]int{},
	}
	p.server = httptest.NewUnstartedServer(http.HandlerFunc(p.serve))
	p.server.EnableHTTP2 = true
	p.server.Config.ErrorLog = log.New(io.Discard, "", 0)
	p.server.Config.BaseContext = func(net.Listener) context.Context { return ctx }
	p.server.StartTLS()
	return p, nil
}

// Config returns a configuration that leads through the proxy, with no rate limit.
func (p *Proxy) Config() *rest.Config {
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.server.Certificate().Raw})
	// The token is ignored, but kubectl prompts for a name if it has no credentials.
	return &rest.Config{
		Host:            p.server.URL,
		QPS:             -1,
		BearerToken:     "unused",
		TLSClientConfig: rest.TLSClientConfig{CAData: ca},
	}
}

// WriteKubeconfig writes Config to a file.
func (p *Proxy) WriteKubeconfig(path string) error {
	return controlplane.WriteKubeconfig(path, p.Config())
}

// Close ends every request and stops the proxy.
func (p *Proxy) Close() {
	p.stop()
	p.server.CloseClientConnections()
	p.server.Close()
	utilnet.CloseIdleConnectionsFor(p.transport)
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	if !p.relay(w, r) {
		panic(http.ErrAbortHandler)
	}
}

// relay answers a request, or reports false if its stream must be broken.
func (p *Proxy) relay(w http.ResponseWriter, r *http.Request) bool {
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return false
	}
	request, err := parse(r, body)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return true
	}
	answered := p.record(request)
	if !p.admit(ctx, request, time.Time{}) {
		return false
	}
	fault := p.faultFor(request)
	if fault.Before != nil {
		fault.Before(request)
	}
	if fault.Status != 0 {
		answered(fault.Status)
		refuse(w, r.Method, request, fault)
		return true
	}
	if p.expires(request) {
		answered(http.StatusGone)
		failWatch(w, apierrors.NewResourceExpired("too old resource version"))
		return true
	}

	out := r.Clone(ctx)
	out.RequestURI, out.Host = "", ""
	out.URL.Scheme, out.URL.Host = p.upstream.Scheme, p.upstream.Host
	out.Body, out.ContentLength = http.NoBody, int64(len(body))
	if len(body) > 0 {
		out.Body = io.NopCloser(bytes.NewReader(body))
	}
	out.Header.Del("Authorization")
	reply, err := p.transport.RoundTrip(out)
	if err != nil {
		return false
	}
	defer reply.Body.Close()
	answered(reply.StatusCode)
	request.Code = reply.StatusCode
	if fault.After != nil {
		fault.After(request)
	}
	select {
	case <-time.After(fault.Delay):
	case <-ctx.Done():
	}
	if fault.Drop || !p.admit(ctx, request, time.Time{}) {
		return false
	}

	maps.Copy(w.Header(), reply.Header)
	w.WriteHeader(reply.StatusCode)
	if request.Verb == "watch" && reply.StatusCode == http.StatusOK {
		p.relayWatch(ctx, w, reply.Body, &openWatch{request: request, cut: cancel})
		return true
	}
	_, err = io.Copy(w, reply.Body)
	return err == nil
}

func (p *Proxy) record(r Request) (answered func(code int)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.log = append(p.log, &r)
	return func(code int) {
		p.mu.Lock()
		defer p.mu.Unlock()
		r.Code = code
	}
}

// relayWatch reads ahead of what it delivers, so that delays do not add up and the
// server does not end a held watch for being slow.
func (p *Proxy) relayWatch(ctx context.Context, w http.ResponseWriter, events io.Reader, watch *openWatch) {
	p.mu.Lock()
	p.watches[watch] = true
	p.mu.Unlock()
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.watches, watch)
	}()

	type chunk struct {
		data    []byte
		arrived time.Time
	}
	chunks := make(chan chunk, 1<<14)
	go func() {
		defer close(chunks)
		buffer := make([]byte, 64<<10)
		for {
			n, err := events.Read(buffer)
			select {
			case chunks <- chunk{bytes.Clone(buffer[:n]), time.Now()}:
			case <-ctx.Done():
				return
			}
			if err != nil {
				return
			}
		}
	}()
	flush := http.NewResponseController(w).Flush
	if flush() != nil {
		return
	}
	for c := range chunks {
		if !p.admit(ctx, watch.request, c.arrived) {
			return
		}
		if _, err := w.Write(c.data); err != nil || flush() != nil {
			return
		}
	}
}

// refuse answers with an error. It sends no Retry-After, which client-go would obey
// by itself, hiding the fault from the code under test.
func refuse(w http.ResponseWriter, method string, r Request, fault Fault) {
	code := fault.Status
	if fault.Body != "" {
		if json.Valid([]byte(fault.Body)) {
			w.Header().Set("Content-Type", "application/json")
		}
		w.WriteHeader(code)
		_, _ = io.WriteString(w, fault.Body)
		return
	}
	resource := schema.GroupResource{Group: r.Group, Resource: r.Resource}
	refusal := apierrors.NewGenericServerResponse(code, method, resource, r.Name, "injected fault", 0, false)
	if fault.AsEvent {
		failWatch(w, refusal)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(status(refusal))
}

// failWatch answers as an API server does: with an error event on an accepted watch.
func failWatch(w http.ResponseWriter, err *apierrors.StatusError) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(map[string]any{"type": "ERROR", "object": status(err)})
}

func status(err *apierrors.StatusError) metav1.Status {
	s := err.Status()
	s.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	return s
}
