package ctrltest_test

import (
	"flag"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/ctrlgen/ctrlgen/internal/sample"
	"github.com/ctrlgen/ctrlgen/runtime/ctrltest"
)

var (
	everyPlan = flag.Bool("explore-every-plan", false, "run every plan on each planted bug's fix, not only the one that finds the bug")
	showBug   = flag.String("explore-bug", "", "the planted bug with which TestExploreAPlant runs, and so fails")
)

func plantNamed(name string) *plant {
	return plants[slices.IndexFunc(plants, func(p *plant) bool { return p.name == name })]
}

func (p *plant) findings(t *testing.T, pattern string, buggy bool, options ...ctrltest.Option) (map[string]string, error) {
	return ctrltest.Findings(t, pattern, setUpPlant, p.newProcess(buggy), p.allSteps(), append(options, project)...)
}

func mustPass(t *testing.T, reports map[string]string, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	for plan, report := range reports {
		if report != "" {
			t.Errorf("%s: %s", plan, report)
		}
	}
}

func TestExploreFindsPlantedBugs(t *testing.T) {
	t.Parallel()
	for _, p := range plants {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			reports, err := p.findings(t, "^"+p.plan+"$", true)
			report := reports[p.plan]
			if err != nil {
				report = err.Error()
			}
			if !strings.Contains(report, p.report) || (err != nil) != (p.plan == "") {
				t.Errorf("want a report of %q from the plan %q; got %q and the error: %v", p.report, p.plan, reports, err)
			}
		})
	}
}

func TestExplorePassesTheirFixes(t *testing.T) {
	t.Parallel()
	for _, p := range plants {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			pattern := "^" + p.plan + "$"
			if *everyPlan {
				pattern = ""
			}
			reports, err := p.findings(t, pattern, false)
			mustPass(t, reports, err)
			if _, ran := reports[p.plan]; !ran && p.plan != "" {
				t.Errorf("there is no plan %s", p.plan)
			}
		})
	}
}

func newSample(*ctrltest.Env) *sample.Reconciler { return &sample.Reconciler{} }

// Its steps wait, read, and delete and create one name, all of which need a controller that some plans hold back.
func TestExploreRaisesNoFalseAlarm(t *testing.T) {
	t.Parallel()
	reports, err := ctrltest.Findings(t, "", sample.Setup, newSample, []ctrltest.Step{
		{Name: "create", Do: func(env *ctrltest.Env) {
			w := sample.NewWidget("a", "one")
			env.Create(w)
			env.WaitForCondition(w, "Ready", metav1.ConditionTrue)
		}},
		{Name: "label the child", Do: func(env *ctrltest.Env) {
			child := configMap("a")
			env.Update(child, func() { child.Labels["team"] = "red" })
			env.Update(child, func() { delete(child.Labels, "team") })
		}},
		{Name: "replace", Do: func(env *ctrltest.Env) {
			env.Delete(sample.NewWidget("a", ""))
			env.Create(sample.NewWidget("a", "two"))
		}},
	}, project)
	mustPass(t, reports, err)
	for _, plan := range []string{
		"create/crash-before-patch-widgets-a", "create/crash-after-patch-configmaps-a", "create/lost-reply-to-patch-widgets-status-a",
		"create/conflict-at-patch-widgets-a", "create/error-at-patch-configmaps-a", "create/extra-reconcile", "create/restart",
		"create/stale-widgets", "create/delete-configmaps-a", "create/edit-configmaps-a", "create/recreate-widgets-a",
		"label-the-child/while-down", "replace/together-with-label-the-child", "replace/while-down",
		"delete-all/together-with-replace", "delete-all/stale-configmaps",
	} {
		if _, ran := reports[plan]; !ran {
			t.Errorf("there is no plan %s among %q", plan, slices.Sorted(maps.Keys(reports)))
		}
	}
}

func TestExploreLeavesOutWhatItIsTold(t *testing.T) {
	t.Parallel()
	for name, ignored := range map[string]string{
		"a child is left behind":                "configmaps a",
		"the time is written on each reconcile": "widgets .status.token",
		"a key is drawn anew at each change":    "cloud a .value",
	} {
		reports, err := plantNamed(name).findings(t, "create/extra-reconcile", true, ctrltest.WithIgnored(ignored))
		mustPass(t, reports, err)
		if len(reports) != 1 {
			t.Errorf("%s: the plans are %q", name, reports)
		}
	}
	reports, err := plantNamed("an edit is not repaired").findings(t, "create/.*-configmaps-a$", true, ctrltest.WithoutPlans("/edit-", "patch"))
	mustPass(t, reports, err)
	if len(reports) != 1 {
		t.Errorf("the plans are %q, want only the deletion", reports)
	}
}

func TestExploreSaysWhatIsWrongWithATest(t *testing.T) {
	t.Parallel()
	create := []ctrltest.Step{creating("one")}
	elsewhere := ctrltest.StartServer(t, project)
	elsewhere.Create(sample.NewWidget("old", ""))
	doing := func(do func(*ctrltest.Env)) []ctrltest.Step { return []ctrltest.Step{{Name: "do", Do: do}} }
	observe := func(env *ctrltest.Env) { env.Outside("dns").Observe(func() map[string]string { return nil }) }
	for want, c := range map[string]struct {
		steps  []ctrltest.Step
		option ctrltest.Option
	}{
		"needs a step":                   {},
		"step 1 needs a Name":            {steps: []ctrltest.Step{{Name: "idle"}}},
		`the name "create" is taken`:     {steps: []ctrltest.Step{creating("one"), creating("two")}},
		`".status" names nothing`:        {steps: create, option: ctrltest.WithIgnored(".status")},
		"WithoutPlans: error parsing":    {steps: create, option: ctrltest.WithoutPlans("(")},
		`"earthquake" matches no plan`:   {steps: create, option: ctrltest.WithoutPlans("earthquake")},
		"remove WithoutCRDs":             {steps: create, option: ctrltest.WithoutCRDs("widgets." + sample.Group)},
		"remove WithMigration":           {steps: create, option: ctrltest.WithMigration()},
		`the step "note two" fails`:      {steps: []ctrltest.Step{noting("two")}},
		"panic: oops":                    {steps: []ctrltest.Step{{Name: "panic", Do: func(*ctrltest.Env) { panic("oops") }}}},
		"second run with no disturbance": {steps: doing(onlyOnce(func(env *ctrltest.Env) { env.Create(configMap("once")) }))},
		"It was there before the run":    {steps: doing(onlyOnce(touching(elsewhere.Namespace, "old").Do))},
		"fails:\n  out of 3":             {steps: doing(func(env *ctrltest.Env) { env.Fatalf("out of %d", 3) })},
		`writing to dns: the outside system "dns" is used with Observe`: {steps: doing(func(env *ctrltest.Env) {
			observe(env)
			putOutside(env, "dns", "")
		})},
		"fails:\n  the outside system \"dns\" is used with Observe": {steps: doing(func(env *ctrltest.Env) {
			putOutside(env, "dns", "")
			observe(env)
		})},
		"leaves the controller stopped": {steps: []ctrltest.Step{{Name: "stop", Do: (*ctrltest.Env).Stop}}},
	} {
		options := []ctrltest.Option{project}
		if c.option != nil {
			options = append(options, c.option)
		}
		if _, err := ctrltest.Findings(t, "^$", sample.Setup, newSample, c.steps, options...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// onlyOnce makes the mistake of keeping state between runs.
func onlyOnce(do func(*ctrltest.Env)) func(*ctrltest.Env) {
	done := false
	return func(env *ctrltest.Env) {
		if !done {
			do(env)
		}
		done = true
	}
}

func TestExploreCollectsGarbageByEachPolicy(t *testing.T) {
	t.Parallel()
	for policy, stays := range map[metav1.DeletionPropagation]bool{
		metav1.DeletePropagationOrphan: true, metav1.DeletePropagationForeground: false, metav1.DeletePropagationBackground: false,
	} {
		_, err := ctrltest.Findings(t, "^$", sample.Setup, newSample, []ctrltest.Step{{Name: "delete", Do: func(env *ctrltest.Env) {
			owner, child := configMap("owner"), configMap("child")
			env.Create(owner)
			child.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(owner, corev1.SchemeGroupVersion.WithKind("ConfigMap"))}
			env.Create(child)
			client := kubernetes.NewForConfigOrDie(env.Config()).CoreV1().ConfigMaps(env.Namespace)
			if err := client.Delete(t.Context(), owner.Name, metav1.DeleteOptions{PropagationPolicy: &policy}); err != nil {
				t.Error(err)
			}
			if env.Exists(owner) || env.Exists(child) != stays || stays && len(child.OwnerReferences) > 0 {
				t.Errorf("%s: the owner exists: %v; the child: %v, with %v", policy, env.Exists(owner), env.Exists(child), child.OwnerReferences)
			}
		}}}, project)
		if err != nil {
			t.Error(err)
		}
	}
}

func TestExploreCollectsGarbageOnlyWithinANamespace(t *testing.T) {
	t.Parallel()
	_, err := ctrltest.Findings(t, "^$", sample.Setup, newSample, []ctrltest.Step{{Name: "delete", Do: func(env *ctrltest.Env) {
		owner := configMap("owner")
		env.Create(owner)
		reference := metav1.NewControllerRef(owner, corev1.SchemeGroupVersion.WithKind("ConfigMap"))
		owned := metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: env.Namespace, OwnerReferences: []metav1.OwnerReference{*reference}}
		foreign, clusterScoped := &corev1.ConfigMap{ObjectMeta: owned}, &rbacv1.ClusterRole{ObjectMeta: owned}
		env.Create(foreign)
		env.Create(clusterScoped)
		if env.Exists(foreign) {
			env.Fatalf("an object lives whose owner is in another namespace")
		}
		env.Delete(owner)
		if !env.Exists(clusterScoped) {
			env.Fatalf("a cluster-scoped object has gone with a namespaced owner")
		}
	}}}, project)
	if err != nil {
		t.Error(err)
	}
}

func TestExploreEmptiesADeletedNamespace(t *testing.T) {
	t.Parallel()
	_, err := ctrltest.Findings(t, "^$", sample.Setup, newSample, []ctrltest.Step{{Name: "delete", Do: func(env *ctrltest.Env) {
		content := configMap("a")
		content.Namespace = env.NewNamespace()
		env.Create(content)
		namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: content.Namespace}}
		env.Delete(namespace)
		env.WaitForDeletion(content)
		env.WaitForDeletion(namespace)
	}}}, project)
	if err != nil {
		t.Error(err)
	}
}

func TestOutsideOutlastsARestart(t *testing.T) {
	t.Parallel()
	env := ctrltest.Start(t, sample.Setup, &sample.Reconciler{}, project)
	err := env.Outside("dns").Write("set", func(records map[string]string) error {
		records["a"] = "10.0.0.1"
		return os.ErrExist
	})
	if err == nil {
		t.Error("Write has dropped the error")
	}
	env.Restart()
	var got string
	err = env.Outside("dns").Read("get", func(records map[string]string) error {
		got = records["a"]
		return nil
	})
	if err != nil || got != "10.0.0.1" {
		t.Errorf("got %q, %v", got, err)
	}
}

const shownPlant = "an outside resource is made twice"

func TestExploreAPlant(t *testing.T) {
	t.Parallel()
	p := plantNamed(shownPlant)
	if *showBug != "" {
		p = plantNamed(*showBug)
	}
	ctrltest.Explore(t, setUpPlant, p.newProcess(*showBug != ""), p.allSteps(), project)
}

func TestExploreFailsASubtestThatRunReplays(t *testing.T) {
	t.Parallel()
	const pattern = "^TestExploreAPlant$/^create$/^crash-after-cloud-put$"
	replay := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run", pattern, "-explore-bug", shownPlant)
	replay.Env = append(os.Environ(), "EXPLORE=1")
	output, err := replay.CombinedOutput()
	if ran := regexp.MustCompile(`=== RUN +TestExploreAPlant/`).FindAll(output, -1); err == nil || len(ran) != 1 {
		t.Fatalf("want one subtest to run and fail; got %v:\n%s", err, output)
	}
	for _, want := range []string{
		"--- FAIL: TestExploreAPlant/create/crash-after-cloud-put", `With a crash after "cloud put", after the step "create"`,
		">> the process crashes", ">> a new process starts", "patch widgets/status a",
		"To replay it: EXPLORE=1 go test ", " -run '" + pattern + "' github.com/ctrlgen/ctrlgen/runtime/ctrltest\n",
	} {
		if !strings.Contains(string(output), want) {
			t.Errorf("the output lacks %q:\n%s", want, output)
		}
	}
}

func TestTheReplayCommandHasTheBuildTags(t *testing.T) {
	info := &debug.BuildInfo{Path: "example.com/shop/widget.test", Settings: []debug.BuildSetting{{Key: "-tags", Value: "explore,slow"}}}
	const want = `go test -tags explore,slow -run '^TestExplore$/^create$/^restart$' example.com/shop/widget`
	if got := ctrltest.CommandFor("TestExplore/create/restart", info, false); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
