package webhook

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/klog/v2"

	"github.com/ctrlgen/ctrlgen/internal/shared/admission"
	"github.com/ctrlgen/ctrlgen/runtime/controller"
	"github.com/ctrlgen/ctrlgen/runtime/internal/certs"
	"github.com/ctrlgen/ctrlgen/runtime/internal/compat"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/serving"
)

// Server is the webhooks of one process.
type Server struct {
	inner *server

	_ [0]func() // not comparable, so that a later field can be of any type
}

// New returns the server of a group, which the group's manager runs. name is that of the MutatingWebhookConfiguration,
// of the ValidatingWebhookConfiguration, and of the Secret with the certificate. Each call for a group gives the same name.
func New(g *controller.Group, name string) (*Server, error) {
	slot := serving.Of(g)
	if existing, ok := slot.Webhooks.(*server); ok {
		if existing.name != name {
			return nil, fmt.Errorf("the webhooks are named %s and %s, but a manager has one name for all", existing.name, name)
		}
		return &Server{inner: existing}, nil
	}
	if validation.IsDNS1123Subdomain(name) != nil {
		return nil, fmt.Errorf("webhooks %q: the name must be lower-case letters, digits, '-' and '.'", name)
	}
	// A client-side rate limit would let a busy controller use up a call's time.
	client, err := kube.NewUnthrottledClient(g.Config())
	if err != nil {
		return nil, err
	}
	s := &server{name: name, slot: slot, client: client, names: map[string]bool{}, hooks: map[string]hook{}, timing: certs.DefaultTiming()}
	slot.Webhooks = s
	return &Server{inner: s}, nil
}

// server is the side that the manager sees.
type server struct {
	name           string
	slot           *serving.Slot
	client         *kube.Client
	names          map[string]bool
	hooks          map[string]hook
	configurations []kube.Resource
	timing         certs.Timing

	// certificate is set by Start.
	certificate atomic.Pointer[certs.Source]
	drain       drain
}

func (s *server) add(path string, configuration kube.Resource, h hook) {
	s.hooks[path] = h
	if !slices.Contains(s.configurations, configuration) {
		s.configurations = append(s.configurations, configuration)
	}
}

func (s *server) Paths() []string { return slices.Sorted(maps.Keys(s.hooks)) }

func (s *server) conversions() []serving.Conversion {
	if !s.slot.Converts {
		return nil
	}
	return s.slot.Conversions
}

func (s *server) Ready() error {
	source := s.certificate.Load()
	switch {
	case source == nil:
		return errors.New("not started yet")
	case s.drain.hasBegun():
		return errors.New("shutting down")
	}
	return (*source).Ready()
}

func (s *server) Start(ctx context.Context, settings serving.Settings) (stop func(), err error) {
	if len(s.hooks)+len(s.conversions()) == 0 {
		settings.Listener.Close()
		return nil, fmt.Errorf("the webhook server %s has no webhook: declare one with Admit", s.name)
	}

	// Calls and the certificate outlast the start of the shutdown.
	lasting, end := context.WithCancel(context.WithoutCancel(ctx))
	source := s.source(settings)
	httpServer := s.httpServer(lasting, source, settings)
	var running compat.WaitGroup
	running.Go(func() { source.Run(lasting) })
	running.Go(func() {
		if err := httpServer.ServeTLS(settings.Listener, "", ""); !errors.Is(err, http.ErrServerClosed) {
			klog.FromContext(ctx).Error(err, "Stopped serving", "what", "webhooks")
		}
	})
	s.certificate.Store(&source)
	context.AfterFunc(ctx, s.drain.begin)

	return func() {
		if source.Ready() == nil && source.BehindService() { // or else nobody is sent here any longer
			s.drain.wait(settings.Abort)
		}
		closeServer(httpServer, settings.Abort)
		end()
		running.Wait()
	}, nil
}

func (s *server) source(settings serving.Settings) certs.Source {
	if settings.CertDir != "" {
		return &certs.Files{Dir: settings.CertDir}
	}
	name := cmp.Or(settings.Service, s.name)
	keeper := &certs.Keeper{Client: s.client, Name: name, Service: settings.Service, Namespace: settings.Namespace, Timing: s.timing}
	for _, configuration := range s.configurations {
		keeper.Callers = append(keeper.Callers, certs.Caller{Resource: configuration, Name: name})
	}
	for _, c := range s.conversions() {
		keeper.Callers = append(keeper.Callers, certs.Caller{Resource: kube.CRDs(), Name: c.CRD})
	}
	return keeper
}

func (s *server) httpServer(ctx context.Context, source certs.Source, settings serving.Settings) *http.Server {
	mux := http.NewServeMux()
	for path, h := range s.hooks {
		h.meter = settings.Measure(path)
		mux.Handle(http.MethodPost+" "+path, h)
	}
	for _, c := range s.conversions() {
		path := admission.ConvertPath(c.CRD)
		mux.Handle(http.MethodPost+" "+path, c.Handler(settings.Measure(path)))
	}
	// With HTTP/2, one connection would take all of an API server's calls to one replica.
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	return &http.Server{
		Handler:     s.drain.watch(mux),
		BaseContext: func(net.Listener) context.Context { return ctx },
		Protocols:   &protocols,
		TLSConfig:   &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: source.Certificate},
		ReadTimeout: 30 * time.Second,
		// Longer than the API server's 90 seconds, since a call on a connection that we close fails.
		IdleTimeout: 5 * time.Minute,
		// Mostly handshakes that a port check has broken off.
		ErrorLog: slog.NewLogLogger(logr.ToSlogHandler(klog.FromContext(ctx).V(1)), slog.LevelInfo),
	}
}
