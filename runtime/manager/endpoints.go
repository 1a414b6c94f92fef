package manager

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
)

// Handler serves /metrics, /healthz and /readyz, for a program with a server of its own.
func (m *Manager) Handler() http.Handler {
	mux := http.NewServeMux()
	m.routeMetrics(mux)
	m.routeProbes(mux)
	return mux
}

func (m *Manager) routeMetrics(mux *http.ServeMux) { mux.Handle("/metrics", m.metrics.Handler(m.log)) }

func (m *Manager) routeProbes(mux *http.ServeMux) {
	for path, probe := range map[string]*checks{"/healthz": &m.liveness, "/readyz": &m.readiness} {
		mux.Handle(path, probe)
		mux.Handle(path+"/{name...}", probe)
	}
}

// serve opens every port that is asked for, or none. Endpoints with one address
// share a server.
func (m *Manager) serve() (stop func(), err error) {
	var servers []*http.Server
	var serving sync.WaitGroup
	stop = func() {
		for _, server := range servers {
			server.Close()
		}
		serving.Wait()
	}
	type port struct {
		mux     *http.ServeMux
		address string
	}
	ports := map[string]port{}
	for _, endpoint := range []struct {
		what, flag, address string
		route               func(*http.ServeMux)
	}{
		{"metrics", "metrics-bind-address", m.options.MetricsAddress, m.routeMetrics},
		{"probes", "health-probe-bind-address", m.options.ProbeAddress, m.routeProbes},
		{"pprof", "pprof-bind-address", m.options.PprofAddress, routePprof},
	} {
		if endpoint.address == "" || endpoint.address == "0" {
			continue
		}
		p, shared := ports[endpoint.address]
		if !shared || strings.HasSuffix(endpoint.address, ":0") {
			listener, err := net.Listen("tcp", endpoint.address)
			if err != nil {
				stop()
				return nil, fmt.Errorf("serving %s: %w; choose another --%s, such as :9090, or 0 for none", endpoint.what, err, endpoint.flag)
			}
			p = port{http.NewServeMux(), listener.Addr().String()}
			ports[endpoint.address] = p
			server := &http.Server{
				Handler: p.mux, ReadHeaderTimeout: 30 * time.Second, IdleTimeout: 90 * time.Second,
				ErrorLog: slog.NewLogLogger(logr.ToSlogHandler(m.log), slog.LevelError),
			}
			servers = append(servers, server)
			serving.Go(func() {
				if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
					m.log.Error(err, "Stopped serving", "what", endpoint.what)
				}
			})
		}
		endpoint.route(p.mux)
		m.log.Info("Serving", "what", endpoint.what, "address", p.address)
	}
	return stop, nil
}
