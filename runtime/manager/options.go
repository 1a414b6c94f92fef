package manager

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/controller"
	"github.com/ctrlgen/ctrlgen/runtime/internal/defaults"
	"github.com/ctrlgen/ctrlgen/runtime/internal/mirror"
)

// Options configure a Manager. The zero value is usable.
type Options struct {
	// Name is the project's name, for the lease and the user agent.
	// Default: the last element of the main module's path.
	Name string

	// Namespace narrows every cache that names no namespace of its own: to one, or to
	// several with commas between them. Default: all.
	Namespace string
	// Selector narrows the reconciled kinds to objects with these labels. Default: all.
	Selector string
	// Workers is how many reconciles run at once (controller-runtime's
	// MaxConcurrentReconciles), in each controller that sets no number of its own. Default: 4.
	Workers int
	// Resync is how often each object is reconciled without a change, in controllers
	// that set no period of their own. Negative is never. Default: 10 minutes.
	Resync time.Duration
	// PageSize is how many objects a LIST request asks for. Default: 500.
	PageSize int
	// StuckAfter is how long a reconcile may outlive its timeout before /healthz fails.
	// Default: 1 minute.
	StuckAfter time.Duration
	// ShutdownGrace is how long running reconciles and tasks have to end. Default: 30 seconds.
	ShutdownGrace time.Duration
	// Informers are the program's own, used in place of caches of the same resource.
	// Default: none.
	Informers []cache.Informer
	// Observers follow the controllers, beside the manager's own metrics. They nest
	// around each reconcile, the first outermost. Default: none.
	Observers []controller.Observer

	// LeaderElect lets only the holder of a Lease reconcile. Default: off.
	LeaderElect bool
	// LeaseNamespace defaults to the Pod's namespace, and outside a Pod to "default".
	// Main prefers that of the kubeconfig's context.
	LeaseNamespace string
	// LeaseName defaults to Name.
	LeaseName string
	// LeaseDuration is how long a standby waits for a silent leader. Default: 15 seconds.
	LeaseDuration time.Duration

	// MetricsAddress is where /metrics is served. Empty or "0" is off, the default
	// but for BindFlags, which makes it ":8080".
	MetricsAddress string
	// MetricsSecure serves /metrics over TLS, and only to callers with a token that the
	// API server allows to get that path. Default: off.
	MetricsSecure bool
	// MetricsCertDir is a folder with the tls.crt and tls.key for MetricsSecure, which are
	// read for each connection. Default: a self-signed certificate.
	MetricsCertDir string
	// ProbeAddress is where /healthz and /readyz are served. Empty or "0" is off, the
	// default but for BindFlags, which makes it ":8081".
	ProbeAddress string
	// PprofAddress is where /debug/pprof/ is served. Default: off.
	PprofAddress string
	// DebugAddress is where `ctrlgen explain` is answered, and must be on loopback. With it the controllers
	// keep a history of each object, and warn of one that is reconciled in a loop. Default: off.
	DebugAddress string

	// WebhookAddress is where webhooks are served, if any is declared. "0" is off. Default: ":9443", and with Join ":9444".
	WebhookAddress string
	// WebhookCertDir is a folder with their tls.crt and tls.key, which are read again when they change.
	// Default: the replicas keep a certificate of their own.
	WebhookCertDir string
	// WebhookService is the Service of this installation, as NAME.NAMESPACE, where a cluster has several. The webhook
	// configurations and the Secret then have that whole name, and a CRD whose conversion names another Service is
	// left alone. Default: the name that the webhooks were declared with.
	WebhookService string

	// QPS is the client-side rate limit: requests a second, of all controllers together.
	// Default: as the rest.Config says, where zero is no limit.
	QPS float64
	// Burst is how many requests may exceed QPS at once. Default: twice QPS.
	Burst int

	// Logger gets the log of the manager and its controllers. Default: klog's
	// global logger, or in Main the one that the flags describe.
	Logger logr.Logger
}

// validate names each fault by its flag, which most users will have typed.
func (o Options) validate() error {
	errs := []error{validateDebugAddress(o.DebugAddress), o.validateMetrics(), validateWebhookService(o.WebhookService)}
	if _, err := mirror.ParseNamespaces(o.Namespace); err != nil || o.Namespace == cache.AllNamespaces {
		errs = append(errs, fmt.Errorf("--namespace %q: must be names of namespaces with commas between them, or empty for all", o.Namespace))
	}
	if _, err := labels.Parse(o.Selector); err != nil {
		errs = append(errs, fmt.Errorf("--selector %q: must be a label selector such as shard=a: %w", o.Selector, err))
	}
	if o.LeaseName != "" && validation.IsDNS1123Subdomain(o.LeaseName) != nil {
		errs = append(errs,
			fmt.Errorf("--leader-election-id %q: must be lower-case letters, digits, '-' and '.'", o.LeaseName))
	}
	if o.LeaseNamespace != "" && validation.IsDNS1123Label(o.LeaseNamespace) != nil {
		errs = append(errs, fmt.Errorf("--leader-election-namespace %q: must be the name of a namespace", o.LeaseNamespace))
	}
	if o.LeaseDuration != 0 && o.LeaseDuration < time.Second {
		errs = append(errs, fmt.Errorf("--leader-election-lease-duration %v: must be at least 1s", o.LeaseDuration))
	}
	for _, number := range []struct {
		flag     string
		negative bool
	}{
		{"workers", o.Workers < 0},
		{"page-size", o.PageSize < 0},
		{"stuck-after", o.StuckAfter < 0},
		{"shutdown-grace", o.ShutdownGrace < 0},
		{"kube-api-burst", o.Burst < 0},
	} {
		if number.negative {
			errs = append(errs, fmt.Errorf("--%s: must not be negative", number.flag))
		}
	}
	return errors.Join(errs...)
}

func (o Options) name() string {
	name := cmp.Or(o.Name, defaults.Name())
	if validation.IsDNS1123Subdomain(name) != nil {
		name = strings.Trim(regexp.MustCompile(`[^a-z0-9]+`).ReplaceAllString(strings.ToLower(name), "-"), "-")
	}
	return cmp.Or(name, defaults.FallbackName)
}

// namespaces returns the chosen ones, sorted. There are none for all.
func (o Options) namespaces() []string {
	names, _ := mirror.ParseNamespaces(o.Namespace) // validate reports a fault
	return names
}

func (o Options) leaseName() string { return cmp.Or(o.LeaseName, o.name()) }

func (o Options) leaseNamespace() string {
	if o.LeaseNamespace != "" {
		return o.LeaseNamespace
	}
	own, _ := os.ReadFile("/var/run/secrets/kubernetes.io/serviceaccount/namespace") // Absent outside a Pod.
	return cmp.Or(strings.TrimSpace(string(own)), metav1.NamespaceDefault)
}
