package manager

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/ctrlgen/ctrlgen/internal/shared/explanation"
	"github.com/ctrlgen/ctrlgen/runtime/internal/defaults"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/leader"
)

// BindFlags defines a flag in fs for each option that has one, with o's present
// values as defaults. Where fs has the name already, that flag sets the option too.
func (o *Options) BindFlags(fs *flag.FlagSet) {
	own := flag.NewFlagSet("", flag.ContinueOnError)
	own.Var(&listFlag{value: &o.Namespace}, "namespace",
		"watch only these `namespaces`, with commas between them; can be repeated (default all)")
	own.StringVar(&o.Selector, "selector", o.Selector,
		"reconcile only objects that match this label `selector` (default all)")
	own.IntVar(&o.Workers, "workers", cmp.Or(o.Workers, defaults.Workers),
		"concurrent reconciles, in each controller that sets no number of its own")
	o.Resync = cmp.Or(o.Resync, defaults.Resync)
	own.Var(zeroableDuration{&o.Resync, -1}, "resync",
		"`period` after which an unchanged object is reconciled again; 0 is never")
	own.IntVar(&o.PageSize, "page-size", cmp.Or(o.PageSize, kube.DefaultPageSize), "objects in each LIST request")
	own.DurationVar(&o.StuckAfter, "stuck-after", cmp.Or(o.StuckAfter, defaults.StuckAfter),
		"how long a reconcile may outlive its timeout before /healthz fails")
	o.ShutdownGrace = cmp.Or(o.ShutdownGrace, defaults.Grace)
	own.Var(zeroableDuration{&o.ShutdownGrace, 1}, "shutdown-grace",
		"`duration` that running reconciles have to end in a graceful shutdown")

	own.BoolVar(&o.LeaderElect, "leader-elect", o.LeaderElect, "reconcile only while holding the lease")
	own.StringVar(&o.LeaseNamespace, "leader-election-namespace", o.LeaseNamespace,
		"`namespace` of the lease (default the Pod's, or the context's)")
	own.StringVar(&o.LeaseName, "leader-election-id", o.leaseName(), "`name` of the lease")
	own.DurationVar(&o.LeaseDuration, "leader-election-lease-duration",
		cmp.Or(o.LeaseDuration, leader.DefaultDuration), "how long a standby waits for a silent leader")

	own.StringVar(&o.MetricsAddress, "metrics-bind-address", cmp.Or(o.MetricsAddress, ":8080"),
		"`address` of /metrics; 0 is off")
	own.BoolVar(&o.MetricsSecure, "metrics-secure", o.MetricsSecure,
		"serve /metrics over TLS, to callers that the API server authorizes")
	own.StringVar(&o.MetricsCertDir, "metrics-cert-dir", o.MetricsCertDir,
		"`folder` with the tls.crt and tls.key for --metrics-secure (default a self-signed certificate)")
	own.StringVar(&o.ProbeAddress, "health-probe-bind-address", cmp.Or(o.ProbeAddress, ":8081"),
		"`address` of /healthz and /readyz; 0 is off")
	own.StringVar(&o.PprofAddress, "pprof-bind-address", o.PprofAddress, "`address` of /debug/pprof/ (default off)")
	own.StringVar(&o.DebugAddress, "debug-bind-address", cmp.Or(os.Getenv(explanation.AddressVariable), o.DebugAddress),
		"loopback `address` at which to answer ctrlgen explain (default off)")
	own.StringVar(&o.WebhookAddress, "webhook-bind-address", o.webhookAddress(),
		"`address` of the webhooks, if there are any; 0 is off")
	own.StringVar(&o.WebhookCertDir, "webhook-cert-dir", o.WebhookCertDir,
		"`folder` with the webhooks' tls.crt and tls.key (default a certificate that the manager keeps)")
	own.StringVar(&o.WebhookService, "webhook-service", o.WebhookService,
		"`NAME.NAMESPACE` of the webhooks' Service, and so the name of their configurations and Secret (default the generated name)")

	own.Float64Var(&o.QPS, "kube-api-qps", o.QPS, "rate limit, in requests a second to the API server (default no limit)")
	own.IntVar(&o.Burst, "kube-api-burst", o.Burst, "requests that may exceed that rate at once (default twice the rate)")
	merge(fs, own)
}

// merge adds own's flags to fs. Libraries define some of these names, such as
// kubeconfig, on import, and defining a name twice would panic.
func merge(fs, own *flag.FlagSet) {
	own.VisitAll(func(f *flag.Flag) {
		if taken := fs.Lookup(f.Name); taken != nil {
			taken.Value = sharedFlag{taken.Value, f.Value}
		} else {
			fs.Var(f.Value, f.Name, f.Usage)
		}
	})
}

// sharedFlag passes a value to two flags of one name.
type sharedFlag struct{ first, second flag.Value }

func (f sharedFlag) Set(s string) error { return errors.Join(f.first.Set(s), f.second.Set(s)) }

func (f sharedFlag) String() string {
	if f.first == nil { // The flag package asks zero values.
		return ""
	}
	return f.first.String()
}

func (f sharedFlag) IsBoolFlag() bool {
	b, ok := f.first.(interface{ IsBoolFlag() bool })
	return ok && b.IsBoolFlag()
}

// listFlag is a list with commas that grows when the flag is repeated. The first use replaces the default, and an empty
// value clears the list.
type listFlag struct {
	value *string
	isSet bool
}

func (f *listFlag) Set(s string) error {
	if f.isSet && s != "" && *f.value != "" {
		s = *f.value + "," + s
	}
	*f.value, f.isSet = s, true
	return nil
}

func (f *listFlag) String() string {
	if f.value == nil { // The flag package asks zero values.
		return ""
	}
	return *f.value
}

func (f *listFlag) Get() any { return f.String() }

// zeroableDuration is the flag of an option whose zero value means its default. So a 0 on
// the command line cannot be stored as it is. The field zero holds what is stored instead.
type zeroableDuration struct {
	value *time.Duration
	zero  time.Duration
}

func (f zeroableDuration) Set(s string) error {
	d, err := time.ParseDuration(s)
	if err != nil || d < 0 {
		return errors.New("must be 0 or a duration such as 30s or 10m")
	}
	*f.value = cmp.Or(d, f.zero)
	return nil
}

func (f zeroableDuration) String() string {
	if f.value == nil || *f.value == f.zero {
		return "0"
	}
	return f.value.String()
}

// printUsage lists the flags with the two dashes that Kubernetes programs have.
func printUsage(fs *flag.FlagSet, name string) {
	var defaults strings.Builder
	out := fs.Output()
	fs.SetOutput(&defaults)
	fs.PrintDefaults()
	fs.SetOutput(out)
	list := strings.ReplaceAll("\n"+defaults.String(), "\n  -", "\n  --")
	fmt.Fprintf(out, "Runs the controllers of %s.\n\nFlags:%s", name, list)
}
