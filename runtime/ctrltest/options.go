package ctrltest

import (
	"time"

	"k8s.io/apimachinery/pkg/runtime"
)

// An Option changes what a test gets.
type Option func(*options)

type options struct {
	project           string
	crds              []string
	withoutCRDs       []string
	schemes           runtime.SchemeBuilder
	garbageCollection bool
	ownServer         bool
	migration         bool
	allNamespaces     bool
	selector          string
	resync            time.Duration
	timeout           time.Duration
	withoutPlans      []string
	ignored           []string
	// stepTimeout bounds a step's wait for what a controller at rest has not done. Only real time can still bring that about.
	stepTimeout time.Duration
	forExplore  bool
	forStart    bool
}

func forStart(o *options) { o.forStart = true }

func newOptions(list []Option) options {
	o := options{timeout: time.Minute, stepTimeout: 10 * time.Second}
	for _, apply := range list {
		apply(&o)
	}
	return o
}

// WithGarbageCollection deletes objects whose owners are gone, as a cluster does.
// Such tests share a second server. Default: off.
func WithGarbageCollection() Option { return func(o *options) { o.garbageCollection = true } }

// WithOwnServer starts a server for this test alone, which takes some seconds. It is
// for a test that restarts the server or changes CRDs. Default: a shared one.
func WithOwnServer() Option { return func(o *options) { o.ownServer = true } }

// WithMigration runs the migrations that Setup declares, as a manager's leader does. They change CRDs, so it
// implies WithOwnServer. Only Start takes it. Default: none runs.
func WithMigration() Option { return func(o *options) { o.migration, o.ownServer = true, true } }

// WithAllNamespaces lets the controller see every namespace, so the test must not be
// parallel. Default: only the test's.
func WithAllNamespaces() Option { return func(o *options) { o.allNamespaces = true } }

// WithSelector is the manager's --selector. Default: none.
func WithSelector(selector string) Option { return func(o *options) { o.selector = selector } }

// WithResync is the manager's --resync. Default: 10 minutes.
func WithResync(period time.Duration) Option { return func(o *options) { o.resync = period } }

// WithTimeout bounds each wait and request. Default: 1 minute, and 10 seconds for a wait in a step of Explore.
func WithTimeout(d time.Duration) Option { return func(o *options) { o.timeout, o.stepTimeout = d, d } }

// WithCRDs installs the CRDs in more files or folders, such as a dependency's. Paths
// are relative to the test's package. Default: only the project's.
func WithCRDs(paths ...string) Option { return func(o *options) { o.crds = append(o.crds, paths...) } }

// WithoutCRDs leaves out CRDs by name, such as servicemonitors.monitoring.coreos.com, until
// the test calls InstallCRD. It implies WithOwnServer. Default: all are installed.
func WithoutCRDs(names ...string) Option {
	return func(o *options) { o.withoutCRDs, o.ownServer = append(o.withoutCRDs, names...), true }
}

// WithScheme names the kinds of Go types. Default: built-in types are known, and any
// other is matched to a CRD by the names of the type and its package.
func WithScheme(addToScheme func(*runtime.Scheme) error) Option {
	return func(o *options) { o.schemes.Register(addToScheme) }
}

// WithProject sets the folder that holds config/. Default: the nearest one above the
// test's package that has a ctrlgen.yaml or a go.mod.
func WithProject(dir string) Option { return func(o *options) { o.project = dir } }

// WithoutPlans leaves out the subtests of Explore whose names, such as create/delete-secrets-a, match one of
// these regular expressions. It is for what a controller is not meant to withstand. One that matches none is an error.
// A release may add plans, and their names follow the runtime's requests. Default: all are run.
func WithoutPlans(patterns ...string) Option {
	return func(o *options) { o.withoutPlans = append(o.withoutPlans, patterns...) }
}

// WithIgnored keeps Explore from comparing objects or fields, which may then also be left behind or written
// on every reconcile. Each is a resource or an outside system, then perhaps a name, then perhaps a path:
// "persistentvolumeclaims", "secrets a", "widgets .status.lastSync". One that no run has is an error. Default: none.
func WithIgnored(what ...string) Option {
	return func(o *options) { o.ignored = append(o.ignored, what...) }
}
