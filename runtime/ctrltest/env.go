package ctrltest

import (
	"context"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/ctrlgen/ctrlgen/runtime/controller"
	"github.com/ctrlgen/ctrlgen/runtime/controlplane"
	"github.com/ctrlgen/ctrlgen/runtime/internal/explore"
	"github.com/ctrlgen/ctrlgen/runtime/internal/memserver"
)

// Env is one test's server, namespace and controller.
type Env struct {
	// Namespace is the test's own.
	Namespace string

	t testing.TB
	*state
}

// state is what the Envs of a test and its subtests share.
type state struct {
	options options
	project project
	server  *server           // nil when offline
	memory  *memserver.Server // nil unless offline
	kinds   *kinds
	leftOut map[string]*definition

	admin  *rest.Config
	client dynamic.Interface

	user    *rest.Config // the controller's
	setup   func(*controller.Group) error
	group   *controller.Group
	running *run
	traffic traffic
	faults  faults
	log     logBuffer

	webhooks webhooks

	exploring *explore.Run // nil unless this is a run of Explore
	// unnoted is client for the harness's own objects, which are no part of what Explore compares.
	unnoted dynamic.Interface

	outsideMu sync.Mutex
	outside   map[string]*Outside

	created   []ref           // by the test
	described map[string]bool // in a failure's message
}

// Start runs the controllers and the webhooks that setup declares, with r as its argument, and
// returns when their caches are synced. setup is a controller's generated Setup, or
// that of all the project's controllers.
//
// When the test ends, the controllers are stopped and the objects that they or the
// test created are removed. Cluster-scoped objects are seen by every test, so tests
// that use them must not be parallel.
func Start[R any](t testing.TB, setup func(*controller.Group, R) error, r R, options ...Option) *Env {
	t.Helper()
	e := StartServer(t, append(slices.Clone(options), forStart)...)
	e.setup = func(g *controller.Group) error { return setup(g, r) }
	e.Restart()
	return e
}

// StartServer is Start without a controller, for a test that runs the manager's
// binary with Kubeconfig.
func StartServer(t testing.TB, options ...Option) *Env {
	t.Helper()
	e := newEnv(t, options)
	if e.options.ownServer {
		e.server = new(server)
		t.Cleanup(func() {
			defer e.server.conversions.close()
			if e.server.plane != nil {
				e.check(e.server.plane.Stop(), "stopping the server")
			}
		})
	} else {
		e.server = sharedServer(serverKey{e.project.root, e.options.garbageCollection})
	}
	e.prepareServer()
	e.connect(e.server.plane.Config(), e.server.user(e.options))
	e.kinds.source = serverKinds{e.admin}
	e.makeNamespace()
	return e
}

func (e *Env) makeNamespace() {
	e.t.Helper()
	ctx, cancel := e.context()
	defer cancel()
	e.check(e.server.createNamespace(ctx, e.Namespace), "creating the test's namespace")
	e.check(e.server.grantLocalRoles(ctx, e.options, e.Namespace), "granting the controller's roles")
}

func (e *Env) prepareServer() {
	e.t.Helper()
	p, o := e.project, e.options
	var chosen []*definition
	if len(o.withoutCRDs) > 0 {
		chosen, p.crds, o.crds = e.readCRDs(), nil, nil
	}
	e.check(e.server.prepare(context.Background(), p, o, chosen), "starting the API server")
}

func newEnv(t testing.TB, list []Option) *Env {
	t.Helper()
	e := &Env{
		Namespace: newNamespaceName(),
		t:         t,
		state:     &state{options: newOptions(list), described: map[string]bool{}},
	}
	if o := e.options; !o.forExplore && len(o.ignored)+len(o.withoutPlans) > 0 {
		t.Fatal("ctrltest: WithIgnored and WithoutPlans are only for Explore: remove them")
	}
	if o := e.options; !o.forStart && o.migration {
		t.Fatal("ctrltest: WithMigration is only for Start: remove it")
	}
	var err error
	e.project, err = loadProject(e.options.project)
	e.check(err, "reading the project")
	e.kinds, err = newKinds(e.options.schemes)
	e.check(err, "building the scheme")
	return e
}

func newNamespaceName() string { return "test-" + rand.String(8) }

// connect makes the clients, and arranges for the test's end.
func (e *Env) connect(admin, user *rest.Config) {
	e.t.Helper()
	e.admin, e.user = admin, rest.CopyConfig(user)
	e.user.Wrap(e.traffic.record)
	e.user.Wrap(e.faults.inject)
	var err error
	e.client, err = dynamic.NewForConfig(admin)
	e.check(err, "making a client")
	e.unnoted = e.client
	e.t.Cleanup(e.finish)
}

func (e *Env) finish() {
	e.t.Helper()
	if err := e.stop(); err != nil {
		e.t.Errorf("ctrltest: stopping the controller: %v", err)
	}
	if err := e.traffic.refusal(); err != nil && !e.t.Failed() {
		e.t.Errorf("ctrltest: %v", err)
	}
	if e.t.Failed() && !e.options.forExplore { // its reports say all that there is to say
		e.t.Log(e.postMortem())
	}
	e.removeWebhooks()
	if e.server != nil && !e.options.ownServer {
		e.removeCreated()
	}
}

// For returns an Env that fails t, a subtest, and shares everything else with e.
func (e *Env) For(t testing.TB) *Env { return &Env{Namespace: e.Namespace, t: t, state: e.state} }

// Fatalf fails the test. In a step of [Explore] it ends that run alone, and becomes part of its report.
func (e *Env) Fatalf(format string, args ...any) {
	e.t.Helper()
	e.t.Fatalf(format, args...)
}

// Config returns an administrator's configuration, for clients of the test's own.
func (e *Env) Config() *rest.Config { return rest.CopyConfig(e.admin) }

// Server returns the control plane. Only with WithOwnServer may a test restart it.
func (e *Env) Server() *controlplane.Server {
	e.t.Helper()
	e.needServer("Server")
	return e.server.plane
}

// Kubeconfig returns the path of a kubeconfig for the controller's user, who has
// the rules of config/rbac and no more.
func (e *Env) Kubeconfig() string {
	e.t.Helper()
	e.needServer("Kubeconfig")
	path := filepath.Join(e.t.TempDir(), "kubeconfig")
	e.check(controlplane.WriteKubeconfig(path, e.user), "writing a kubeconfig")
	return path
}

// NewNamespace creates another namespace, which the controller sees only with
// WithAllNamespaces.
func (e *Env) NewNamespace() string {
	e.t.Helper()
	ns := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: newNamespaceName()}}
	e.Create(ns)
	return ns.Name
}

// context returns one for requests. It does not derive from the test's context, which has
// ended by the time its cleanups run.
func (e *Env) context() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.Background(), e.options.timeout)
}

func (e *Env) check(err error, doing string) {
	e.t.Helper()
	if err != nil {
		e.t.Fatalf("ctrltest: %s: %v", doing, err)
	}
}

func (e *Env) needServer(method string) {
	e.t.Helper()
	if e.server == nil {
		e.t.Fatalf("ctrltest: %s needs a server: use ctrltest.Start, not Offline", method)
	}
}
