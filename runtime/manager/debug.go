package manager

import (
	"fmt"
	"net"
	"net/http"
	"net/url"

	"github.com/ctrlgen/ctrlgen/internal/shared/explanation"
)

// validateDebugAddress refuses an address that another machine could reach.
func validateDebugAddress(address string) error {
	if host, _, err := net.SplitHostPort(address); isOn(address) && (err != nil || !explanation.IsLoopback(host)) {
		return fmt.Errorf("--debug-bind-address %q: must be a loopback address such as 127.0.0.1:8082, "+
			"which kubectl port-forward can reach", address)
	}
	return nil
}

func (m *Manager) routeDebug(mux *http.ServeMux) {
	explain := m.group.ExplainHandler()
	mux.HandleFunc("GET "+explanation.Path, func(w http.ResponseWriter, r *http.Request) {
		// A web page can reach loopback through a name of its own.
		if !explanation.IsLoopback((&url.URL{Host: r.Host}).Hostname()) {
			http.Error(w, "the host must be localhost or a loopback address", http.StatusForbidden)
			return
		}
		explain.ServeHTTP(w, r)
	})
}
