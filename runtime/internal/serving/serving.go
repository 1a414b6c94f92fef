// Package serving is what a manager knows of webhooks. So one that has none does not link their code.
package serving

import (
	"context"
	"net"
	"net/http"

	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

// Slot is where a group of controllers keeps its webhooks.
type Slot struct {
	// Webhooks is nil if none is declared.
	Webhooks Server
	// Lookups are the resources that they get and list.
	Lookups []kube.Resource
	// Conversions are the declared ones. Converts is true if Webhooks serves them.
	Conversions []Conversion
	Converts    bool
	// Narrowed is true if the group works in chosen namespaces.
	Narrowed bool
	// LeaderTasks are for the manager to run.
	LeaderTasks []Task
}

// Task runs until its context ends.
type Task struct {
	Name string
	Run  func(context.Context) error
}

// Conversion is that of one CRD.
type Conversion struct {
	CRD     string
	Handler func(Meter) http.Handler

	// The rest is for tests. Convert may change its argument.
	Hub      string
	Convert  func(ctx context.Context, obj map[string]any, version string) (map[string]any, error)
	Reshaped []Reshaped
	// Typed has the versions that methods convert. Each function returns an object as its Go type writes it.
	Typed map[string]func(map[string]any) (map[string]any, error)
}

// Reshaped is a field that functions convert, with its paths in a version and in the hub.
type Reshaped struct {
	Version  string
	Own, Hub []string
}

// Server answers the API server's calls, on every replica.
type Server interface {
	// Start takes the listener over, and returns at once. The end of ctx begins the shutdown: the server turns unready, and goes on
	// answering until stop is called and its callers have gone elsewhere.
	Start(ctx context.Context, settings Settings) (stop func(), err error)
	// Ready returns nil while the API server may be sent here.
	Ready() error
	// Paths returns those of the admission webhooks.
	Paths() []string
}

// Settings are the manager's.
type Settings struct {
	Listener net.Listener
	// CertDir holds mounted certificate files. Without it the server keeps its own.
	CertDir string
	// Namespace is the manager's own.
	Namespace string
	// Service is NAME.NAMESPACE, or else empty. It takes the place of the server's name.
	Service string
	// Abort is closed when there is no time left to wait for callers.
	Abort <-chan struct{}
	// Measure returns the meter of the webhook at a path.
	Measure func(path string) Meter
}

// Meter is called when a call begins, and its result when that has been answered.
type Meter func() (done func(code int, panicked bool))

// Holder is embedded in a group, so that [Of] finds its slot and the group exports nothing for that.
type Holder struct{ slot Slot }

func (h *Holder) held() *Slot { return &h.slot }

// Of returns the slot of a group.
func Of(group interface{ held() *Slot }) *Slot { return group.held() }
