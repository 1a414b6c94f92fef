package ctrltest

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/ctrlgen/ctrlgen/runtime/controller"
	"github.com/ctrlgen/ctrlgen/runtime/internal/compat"
	"github.com/ctrlgen/ctrlgen/runtime/internal/explore"
)

// A Step is something that a user or the cluster does, such as creating an object or rolling out a Deployment.
type Step struct {
	// Name begins the names of the subtests that disturb this step.
	Name string
	// Do is called once in each run, and runs are parallel. So it keeps nothing in variables outside itself, and
	// fails with env.Fatalf, not through the test. The controller is paused, but for the time that Do waits or reads.
	Do func(env *Env)
	// MayFail is for a step after which a reconcile is meant to keep returning an error, or to end with a terminal one.
	// The objects for which that is so in a clean run may then fail in every run. Default: it fails the test.
	MayFail bool

	_ [0]func() // not comparable, so that a later field can be of any type
}

// Explore looks for a controller's bugs. It does the steps on a real API server, and deletes the reconciled objects
// that they have made. Then it does so again with one disturbance at a time: a crash, an error, a conflict or a lost
// reply at each write, a missed state, a stale cache, a deleted or edited child, an extra reconcile, a restart.
// After each step, every such run must be in the state of the clean one.
//
// Each disturbance is a subtest, which -run replays. newReconciler is called for each process, so again after a
// crash. Fakes of outside systems keep their state in [Env.Outside].
func Explore[R any](t *testing.T, setup func(*controller.Group, R) error, newReconciler func(*Env) R, steps []Step, options ...Option) {
	t.Helper()
	x, err := newExploration(t, setup, newReconciler, steps, options)
	if err != nil {
		t.Fatalf("ctrltest: %v", err)
	}
	for _, note := range x.Notes() {
		t.Log("ctrltest: " + note)
	}
	x.each(func(plan explore.Plan) {
		t.Run(plan.Name, func(t *testing.T) {
			t.Helper()
			switch disturbed, err := x.try(plan); {
			case err != nil:
				t.Errorf("%v\nTo replay it: %s", err, replayCommand(t.Name()))
			case !disturbed:
				t.Log("ctrltest: this run was not disturbed: its request did not come, the server took no edit of the child, " +
					"or a step needed the controller")
			}
		})
	})
	if err := x.checkIgnored(); err != nil {
		t.Errorf("ctrltest: %v", err)
	}
}

// exploration is one call of Explore, after its clean runs.
type exploration struct {
	*explore.Explorer
	plans    []explore.Plan
	parallel bool
	tried    atomic.Int64
}

func (x *exploration) try(plan explore.Plan) (disturbed bool, err error) {
	x.tried.Add(1)
	return x.Try(plan)
}

// checkIgnored needs every plan to have run, since a field may be there only after a disturbance.
func (x *exploration) checkIgnored() error {
	unmatched := x.Unmatched()
	if len(unmatched) == 0 || x.tried.Load() < int64(len(x.plans)) {
		return nil
	}
	return fmt.Errorf(`WithIgnored: no run has had %q: remove it, or write it as a report does, with a plural such as "secrets"`, unmatched)
}

func newExploration[R any](
	t testing.TB, setup func(*controller.Group, R) error, newReconciler func(*Env) R, steps []Step, list []Option,
) (*exploration, error) {
	t.Helper()
	o := newOptions(list)
	config, err := exploreConfig(steps, o)
	if err != nil {
		return nil, err
	}
	if setup == nil || newReconciler == nil {
		return nil, errors.New("Explore needs a Setup, and a function that returns a new reconciler")
	}
	without := make([]*regexp.Regexp, len(o.withoutPlans))
	for i, pattern := range o.withoutPlans {
		without[i], err = regexp.Compile(pattern)
		if err != nil {
			return nil, fmt.Errorf("WithoutPlans: %w", err)
		}
	}

	// The runs collect garbage themselves, and share this test's server and what it knows of kinds.
	first := StartServer(t, append(slices.Clone(list), func(o *options) { o.garbageCollection, o.forExplore = false, true })...)
	config.Launch = func(run *explore.Run, play func(explore.Host)) (log string, err error) {
		var e *Env
		err = attempt(t, func(t testing.TB) {
			e = first.sibling(t, run)
			e.setup = func(g *controller.Group) error { return setup(g, newReconciler(e)) }
			play(explore.Host{Client: e.client, Start: e.Restart, Kill: e.kill, Do: func(i int) { steps[i].Do(e) }})
		})
		if e != nil {
			log = e.Log()
		}
		return log, err
	}
	explorer, err := explore.New(config)
	if err != nil {
		return nil, err
	}

	x := &exploration{Explorer: explorer, plans: explorer.Plans(), parallel: explorer.Parallel() && !o.allNamespaces}
	all := slices.Clone(x.plans)
	for _, pattern := range without {
		matches := func(plan explore.Plan) bool { return pattern.MatchString(plan.Name) }
		if !slices.ContainsFunc(all, matches) {
			return nil, fmt.Errorf("WithoutPlans: %q matches no plan: remove it, or see their names with go test -v", pattern)
		}
		x.plans = slices.DeleteFunc(x.plans, matches)
	}
	return x, nil
}

func exploreConfig(steps []Step, o options) (explore.Config, error) {
	config := explore.Config{Timeout: o.timeout}
	if len(steps) == 0 {
		return config, errors.New("Explore needs a step, such as one that creates an object")
	}
	taken := map[string]bool{explore.LastStep: true}
	for i, step := range steps {
		name := explore.Slug(step.Name)
		switch {
		case name == "" || step.Do == nil:
			return config, fmt.Errorf("step %d needs a Name with a letter or digit, and a Do", i+1)
		case taken[name]:
			return config, fmt.Errorf("step %d: the name %q is taken: choose another", i+1, name)
		}
		taken[name] = true
		config.Steps = append(config.Steps, explore.Step{Name: step.Name, MayFail: step.MayFail})
	}
	for _, text := range o.ignored {
		ignored, err := explore.ParseIgnored(text)
		if err != nil {
			return config, fmt.Errorf("WithIgnored: %w", err)
		}
		config.Ignored = append(config.Ignored, ignored)
	}
	if len(o.withoutCRDs) > 0 {
		return config, errors.New("the runs of Explore share a server, so none can do without a CRD: remove WithoutCRDs")
	}
	if o.migration {
		return config, errors.New("the runs of Explore share a server, so none can migrate a CRD: remove WithMigration")
	}
	return config, nil
}

// each calls try for every plan, and returns when all are done. t.Parallel would let them outlast Explore.
func (x *exploration) each(try func(explore.Plan)) {
	width := 1
	if x.parallel {
		width = 4 * runtime.GOMAXPROCS(0) // a run mostly waits for the server
	}
	slots := make(chan struct{}, min(width, maxParallelRuns))
	var tries compat.WaitGroup
	for _, plan := range x.plans {
		slots <- struct{}{}
		tries.Go(func() {
			defer func() { <-slots }()
			try(plan)
		})
	}
	tries.Wait()
}

// maxParallelRuns leaves each run several of the server's 254 addresses for Services.
const maxParallelRuns = 16

// sibling returns the Env of one run, on e's server.
func (e *Env) sibling(t testing.TB, run *explore.Run) *Env {
	s := &Env{Namespace: newNamespaceName(), t: t, state: &state{
		options: e.options, project: e.project, server: e.server, kinds: e.kinds, described: map[string]bool{}, exploring: run,
	}}
	s.options.ownServer = false // it must clean up for the other runs
	s.options.resync = cmp.Or(s.options.resync, -1)
	run.Connect(s.Namespace, e.client)
	admin := e.Config()
	admin.Wrap(run.WrapTest)
	s.connect(admin, e.server.user(e.options))
	s.unnoted = e.client
	s.user.Wrap(run.WrapController)
	s.makeNamespace()
	return s
}
