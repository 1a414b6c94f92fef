// Command peer does the benchmark's work on controller-runtime. It imports what the main.go of a kubebuilder
// project does, so its size is that of such a project.
package main

import (
	"flag"
	"log"

	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	_ "k8s.io/client-go/plugin/pkg/client/auth"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/controller-runtime/pkg/metrics/filters"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	shopv1 "github.com/ctrlgen/ctrlgen/bench/shop/api/shop/v1"
)

func main() {
	o := ctrl.Options{
		Scheme: runtime.NewScheme(), WebhookServer: webhook.NewServer(webhook.Options{}),
		LeaderElectionID: "peer", LeaderElectionNamespace: "default",
	}
	flag.StringVar(&o.Metrics.BindAddress, "metrics-bind-address", "0", "address of /metrics")
	flag.BoolVar(&o.Metrics.SecureServing, "metrics-secure", false, "serve metrics over TLS, to authorized users")
	flag.StringVar(&o.HealthProbeBindAddress, "health-probe-bind-address", "0", "address of the probes")
	flag.StringVar(&o.PprofBindAddress, "pprof-bind-address", "0", "address of /debug/pprof/")
	flag.BoolVar(&o.LeaderElection, "leader-elect", false, "reconcile only while holding the lease")
	flag.IntVar(&o.Controller.MaxConcurrentReconciles, "workers", 1, "reconciles at once")
	tuned := flag.Bool("tuned", false, "use every option that helps, in place of the defaults")
	pods := flag.Bool("pods", false, "follow Pods, in place of Widgets")
	stack := flag.Bool("stack", false, "give each Widget a Secret, a Deployment and a Service, in place of a ConfigMap")
	var logging zap.Options
	logging.BindFlags(flag.CommandLine)
	flag.Parse()
	ctrl.SetLogger(zap.New(zap.UseFlagOptions(&logging)))

	utilruntime.Must(clientgoscheme.AddToScheme(o.Scheme))
	utilruntime.Must(shopv1.AddToScheme(o.Scheme))
	if o.Metrics.SecureServing {
		o.Metrics.FilterProvider = filters.WithAuthenticationAndAuthorization
	}
	config := ctrl.GetConfigOrDie()
	if *tuned {
		config.DisableCompression = true
		o.Client.Cache = &client.CacheOptions{EnableReadYourWritesConsistency: new(true)}
		o.Cache.DefaultTransform = cache.TransformStripManagedFields()
		o.LeaderElectionReleaseOnCancel = true
		o.Controller.EnableWarmup = new(true)
	}
	setup := setupWidgets
	if *stack {
		setup = setupStack
	}
	if *pods {
		setup = setupPods
		if *tuned {
			o.Cache.DefaultTransform = stripPod
		}
	}
	if err := run(config, o, func(m ctrl.Manager) error { return setup(m, *tuned) }); err != nil {
		log.Fatal(err)
	}
}

func run(config *rest.Config, o ctrl.Options, setup func(ctrl.Manager) error) error {
	m, err := ctrl.NewManager(config, o)
	if err != nil {
		return err
	}
	if err := setup(m); err != nil {
		return err
	}
	if err := m.AddHealthzCheck("ping", healthz.Ping); err != nil {
		return err
	}
	return m.Start(ctrl.SetupSignalHandler())
}
