package manager

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
)

// AddReadyCheck makes /readyz fail while check does. It is also served alone, as
// /readyz/name.
func (m *Manager) AddReadyCheck(name string, check func(context.Context) error) {
	m.readiness.add(name, check)
}

// AddHealthCheck makes /healthz fail while check does, which gets a Pod restarted.
// It is also served alone, as /healthz/name.
func (m *Manager) AddHealthCheck(name string, check func(context.Context) error) {
	m.liveness.add(name, check)
}

// Ready returns what /readyz says: nil once the caches are synced and no permission
// is missing, on a standby too. A manager that serves a conversion waits for neither.
func (m *Manager) Ready(ctx context.Context) error { return joinFailures(ctx, m.readiness.all()) }

// Healthy returns what /healthz says: nil unless a worker is stuck or an added check fails.
func (m *Manager) Healthy(ctx context.Context) error { return joinFailures(ctx, m.liveness.all()) }

// addChecks adds those that the options ask for.
func (m *Manager) addChecks() {
	namespaces := m.options.namespaces()
	m.AddHealthCheck("workers", func(context.Context) error { return m.group.Healthy() })
	m.AddReadyCheck("caches", func(context.Context) error { return m.group.Ready() })
	m.AddReadyCheck("permissions", func(context.Context) error { return m.access.errIn(namespaces) })
	if len(namespaces) > 1 {
		m.AddReadyCheck("namespaces", func(context.Context) error { return errors.Join(m.group.NamespacesReady(), m.access.errIn(nil)) })
		m.readiness.setAside("namespaces")
	}
	if m.options.LeaderElect {
		m.AddReadyCheck("lease", func(context.Context) error { return m.leaseRefusal() })
	}
}

type check struct {
	name string
	run  func(context.Context) error
	// aside is true if it is served only by its name.
	aside bool
}

// checks are those of one probe.
type checks struct {
	mu   sync.Mutex
	list []check
}

func (c *checks) add(name string, run func(context.Context) error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.list = append(c.list, check{name: name, run: run})
}

func (c *checks) setAside(names ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, check := range c.list {
		c.list[i].aside = check.aside || slices.Contains(names, check.name)
	}
}

// named returns the checks of a name, or for "" all that count.
func (c *checks) named(name string) []check {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.list), func(c check) bool { return c.name != name && (name != "" || c.aside) })
}

func (c *checks) all() []check { return c.named("") }

func joinFailures(ctx context.Context, list []check) error {
	var errs []error
	for _, c := range list {
		if err := c.run(ctx); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", c.name, err))
		}
	}
	return errors.Join(errs...)
}

// answer runs the checks as one, for a probe that another manager serves. It honours the parameter exclude.
func (c *checks) answer(r *http.Request) error {
	excluded := r.URL.Query()["exclude"]
	return joinFailures(r.Context(), slices.DeleteFunc(c.all(), func(c check) bool { return slices.Contains(excluded, c.name) }))
}

// ServeHTTP answers in the manner of the API server's own probes, with their
// parameters verbose and exclude.
func (c *checks) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	only, query := r.PathValue("name"), r.URL.Query()
	list := slices.DeleteFunc(c.named(only), func(c check) bool { return slices.Contains(query["exclude"], c.name) })
	if only != "" && len(list) == 0 {
		http.NotFound(w, r)
		return
	}
	var report strings.Builder
	failed := false
	for _, c := range list {
		if err := c.run(r.Context()); err != nil {
			failed = true
			fmt.Fprintf(&report, "[-]%s failed: %v\n", c.name, err)
		} else {
			fmt.Fprintf(&report, "[+]%s ok\n", c.name)
		}
	}
	if failed {
		http.Error(w, strings.TrimSpace(report.String()), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	if query.Has("verbose") {
		fmt.Fprint(w, report.String())
	}
	fmt.Fprint(w, "ok")
}
