package manager

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/go-logr/logr"

	"github.com/ctrlgen/ctrlgen/runtime/internal/authorize"
	"github.com/ctrlgen/ctrlgen/runtime/internal/compat"
)

// Handler serves /metrics, /healthz and /readyz, for a program with a server of its own. With
// Options.MetricsSecure, /metrics asks for a token, and TLS is up to that server.
func (m *Manager) Handler() http.Handler {
	mux := http.NewServeMux()
	m.routeMetrics(mux)
	m.routeProbes(mux)
	return mux
}

func (m *Manager) routeMetrics(mux *http.ServeMux) {
	handler := m.metrics.Handler(m.log)
	if m.options.MetricsSecure {
		handler = authorize.Handler(m.unthrottled, m.log, handler)
	}
	mux.Handle("/metrics", handler)
}

func (m *Manager) routeProbes(mux *http.ServeMux) {
	for path, probe := range map[string]*checks{"/healthz": &m.liveness, "/readyz": &m.readiness} {
		mux.Handle(path, probe)
		mux.Handle(path+"/{name...}", probe)
	}
}

// An endpoint is something that the manager serves.
type endpoint struct {
	what, flag, address string
	route               func(*http.ServeMux)
	// tls is nil for plain HTTP.
	tls *tls.Config
}

func isOn(address string) bool { return address != "" && address != "0" }

// A port is a running HTTP server.
type port struct {
	mux     *http.ServeMux
	address string
	close   func()
}

// serveEndpoints is the server of the metrics, the probes, pprof and explanations. It opens every port that is asked for,
// or none. Endpoints with one address share a port.
func (m *Manager) serveEndpoints(context.Context) (stop func(), err error) {
	var opened []*port
	stop = func() {
		for _, p := range opened {
			p.close()
		}
	}
	metricsTLS, err := m.options.metricsTLS()
	if err != nil {
		return nil, err
	}
	byAddress := map[string]*port{}
	for _, e := range []endpoint{
		{"metrics", "metrics-bind-address", m.options.MetricsAddress, m.routeMetrics, metricsTLS},
		{"probes", "health-probe-bind-address", m.options.ProbeAddress, m.routeProbes, nil},
		{"pprof", "pprof-bind-address", m.options.PprofAddress, routePprof, nil},
		{"explain", "debug-bind-address", m.options.DebugAddress, m.routeDebug, nil},
	} {
		if !isOn(e.address) {
			continue
		}
		p := byAddress[e.address]
		if p == nil || strings.HasSuffix(e.address, ":0") {
			p, err = m.openPort(e)
			if err != nil {
				stop()
				return nil, err
			}
			opened = append(opened, p)
			byAddress[e.address] = p
		}
		e.route(p.mux)
		m.log.Info("Serving", "what", e.what, "address", p.address)
	}
	return stop, nil
}

func (m *Manager) openPort(e endpoint) (*port, error) {
	listener, err := net.Listen("tcp", e.address)
	if err != nil {
		example := ":9090"
		if e.address == m.options.DebugAddress {
			example = "127.0.0.1:9090"
		}
		return nil, fmt.Errorf("serving %s: %w; choose another --%s, such as %s, or 0 for none", e.what, err, e.flag, example)
	}
	errorLog := slog.NewLogLogger(logr.ToSlogHandler(m.log), slog.LevelError)
	if e.tls != nil {
		listener = tls.NewListener(listener, e.tls)
		// Mostly handshakes that a port check has broken off.
		errorLog = slog.NewLogLogger(logr.ToSlogHandler(m.log.V(1)), slog.LevelInfo)
	}
	mux := http.NewServeMux()
	httpServer := &http.Server{
		Handler:           mux,
		ReadHeaderTimeout: 30 * time.Second,
		IdleTimeout:       90 * time.Second,
		ErrorLog:          errorLog,
	}
	var serving compat.WaitGroup
	serving.Go(func() {
		if err := httpServer.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			m.log.Error(err, "Stopped serving", "what", e.what)
		}
	})
	closePort := func() {
		httpServer.Close()
		serving.Wait()
	}
	return &port{mux: mux, address: listener.Addr().String(), close: closePort}, nil
}
