package ctrltest_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	corev1listers "k8s.io/client-go/listers/core/v1"

	"github.com/ctrlgen/ctrlgen/internal/sample"
	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/controller"
	"github.com/ctrlgen/ctrlgen/runtime/ctrltest"
)

type widget = sample.Widget

// A plant is a small reconciler, with a bug that can be turned off.
type plant struct {
	name                string
	reconcile, finalize func(*process) error
	deleted             func(*process) error
	// byLabel links the children by label, and readsOnly leaves out the watch of other ConfigMaps. Both only with the bug.
	byLabel, readsOnly bool
	// polls leaves out the ready condition, and has each reconcile ask for another.
	polls bool
	// steps defaults to creating a Widget, and changing its note.
	steps []ctrltest.Step
	// plan finds the bug, and its report says this. With no plan, the clean run does.
	plan, report string
}

// process is a plant's reconciler, and during a call also that call's arguments.
type process struct {
	*plant
	buggy  bool
	memory map[string]string
	cloud  *ctrltest.Outside

	children *controller.Children[*corev1.ConfigMap, *corev1.ConfigMap, *corev1ac.ConfigMapApplyConfiguration]
	others   corev1listers.ConfigMapLister
	plain    corev1client.CoreV1Interface

	ctx context.Context
	w   *widget
}

func (p *plant) newProcess(buggy bool) func(*ctrltest.Env) *process {
	return func(env *ctrltest.Env) *process {
		return &process{plant: p, buggy: buggy, memory: map[string]string{}, cloud: env.Outside("cloud")}
	}
}

func setUpPlant(g *controller.Group, p *process) (err error) {
	hook := func(fn func(*process) error) func(context.Context, *widget) (ctrl.Result, error) {
		return func(ctx context.Context, w *widget) (ctrl.Result, error) {
			call := *p
			call.ctx, call.w = ctx, w
			return ctrl.Done(), fn(&call)
		}
	}
	spec := controller.Spec[*widget]{Reconcile: hook(p.reconcile), Ready: "Ready"}
	if p.polls {
		spec.Ready = ""
		spec.Reconcile = func(ctx context.Context, w *widget) (ctrl.Result, error) {
			result, err := hook(p.reconcile)(ctx, w)
			return result.After(time.Hour), err
		}
	}
	if p.deleted != nil && p.buggy {
		spec.Deleted = func(ctx context.Context, w *widget) error {
			_, err := hook(p.deleted)(ctx, w)
			return err
		}
	} else if p.finalize != nil {
		spec.Finalizer, spec.Finalize = sample.Finalizer, hook(p.finalize)
	}
	c := controller.New(g, "widget", cache.Whole(sample.WidgetKind(sample.Group), cache.Options{}), spec)
	kind := cache.Kind[*corev1.ConfigMap]{Version: "v1", Kind: "ConfigMap", Resource: "configmaps", Namespaced: true}
	configMaps := cache.Whole(kind, cache.Options{})
	p.children = controller.Owns[*corev1ac.ConfigMapApplyConfiguration](c.Handle, configMaps,
		controller.OwnsOptions[*corev1.ConfigMap]{ByLabel: p.byLabel && p.buggy})
	if p.readsOnly && p.buggy {
		p.others = corev1listers.NewConfigMapLister(controller.Reads(c.Handle, configMaps).Indexer())
	} else {
		watch := controller.WatchOptions[*corev1.ConfigMap]{Refs: []controller.Ref{{Name: ".spec.note"}}, Map: ownersOfLabelled}
		p.others = corev1listers.NewConfigMapLister(controller.Watches(c.Handle, configMaps, watch).Indexer())
	}
	p.plain, err = corev1client.NewForConfigAndClient(g.Config(), g.HTTPClient())
	return errors.Join(err, c.Err())
}

// ownersOfLabelled leads from the ConfigMaps that a plant creates through its clientset to their Widget.
func ownersOfLabelled(cm *corev1.ConfigMap) ([]ctrl.Key, error) {
	owner := metav1.GetControllerOf(cm)
	if owner == nil || cm.Labels["widget"] == "" {
		return nil, nil
	}
	return []ctrl.Key{{Namespace: cm.Namespace, Name: owner.Name}}, nil
}

func (p *process) desired(name, value string) *corev1ac.ConfigMapApplyConfiguration {
	return corev1ac.ConfigMap(name, p.w.Namespace).WithData(map[string]string{"value": value})
}

func (p *process) apply(name, value string) error {
	_, err := p.children.Apply(p.ctx, p.w, p.desired(name, value))
	return err
}

// ensure returns the value that the child has.
func (p *process) ensure(name, value string) (string, error) {
	child, err := p.children.Ensure(p.ctx, p.w, p.desired(name, value))
	if err != nil {
		return "", err
	}
	return child.Data["value"], nil
}

func (p *process) has(name string) bool {
	_, err := p.children.Get(p.w, name)
	return err == nil
}

func (p *process) put(id, value string) error {
	return p.cloud.Write("put", func(resources map[string]string) error {
		resources[id] = value
		return nil
	})
}

// volumes returns the IDs of the resources that are tagged as the Widget's.
func (p *process) volumes() (ids []string, err error) {
	err = p.cloud.Read("list", func(resources map[string]string) error {
		for id, tag := range resources {
			if tag == string(p.w.UID) {
				ids = append(ids, id)
			}
		}
		return nil
	})
	return ids, err
}

func (p *process) newVolume() error {
	id := rand.Text()
	if err := p.put(id, string(p.w.UID)); err != nil {
		return err
	}
	p.w.Status.Token = id
	return nil
}

func (p *process) ensureVolume() error {
	ids, err := p.volumes()
	if err != nil {
		return err
	}
	if len(ids) == 0 {
		return p.newVolume()
	}
	p.w.Status.Token = ids[0]
	return nil
}

// release removes the resources that are named after the Widget, or tagged as its.
func (p *process) release() error {
	return p.cloud.Write("remove", func(resources map[string]string) error {
		maps.DeleteFunc(resources, func(id, tag string) bool { return id == p.w.Name || tag == string(p.w.UID) })
		return nil
	})
}

func creating(note string) ctrltest.Step {
	return ctrltest.Step{Name: "create", Do: func(env *ctrltest.Env) { env.Create(sample.NewWidget("a", note)) }}
}

func noting(note string) ctrltest.Step {
	return ctrltest.Step{Name: "note " + note, Do: func(env *ctrltest.Env) {
		w := sample.NewWidget("a", "")
		env.Update(w, func() { w.Spec.Note = note })
	}}
}

// readingFirst is a step that begins with a Get of the Widget.
func readingFirst(step ctrltest.Step) ctrltest.Step {
	return ctrltest.Step{Name: step.Name, Do: func(env *ctrltest.Env) {
		env.Get(sample.NewWidget("a", ""))
		step.Do(env)
	}}
}

var keys atomic.Int64

func sharePassword(draw func() string) func(*process) error {
	return func(p *process) error {
		password := draw()
		stored, err := p.ensure("server", password)
		if err != nil {
			return err
		}
		if !p.buggy {
			return p.apply("client", "postgres://admin:"+stored+"@server")
		}
		_, err = p.ensure("client", "postgres://admin:"+password+"@server")
		return err
	}
}

func monitorOnChange(p *process) error {
	was := p.w.Status.Token
	if p.w.Spec.Note == "on" && (was == "off" || !p.buggy) {
		if err := p.apply("monitor", ""); err != nil {
			return err
		}
	}
	p.w.Status.Token = p.w.Spec.Note
	return nil
}

func (p *plant) allSteps() []ctrltest.Step {
	if p.steps != nil {
		return p.steps
	}
	return []ctrltest.Step{creating("one"), noting("two")}
}

var plants = []*plant{
	{
		name: "a password is made anew",
		reconcile: func(p *process) error {
			if !p.buggy {
				_, err := p.ensure("password", rand.Text())
				return err
			}
			if p.w.Status.Token == "made" {
				return nil
			}
			p.w.Status.Token = "made"
			return p.apply("password", rand.Text())
		},
		plan: "create/crash-before-patch-widgets-status-a", report: "configmaps password: .data.value has changed from",
	},
	{
		name:      "the copies of a password differ",
		reconcile: sharePassword(rand.Text),
		plan:      "create/error-at-patch-configmaps-client", report: "should match configmaps server: .data.value",
	},
	{
		name:      "the copies of a key from a counter differ",
		reconcile: sharePassword(func() string { return fmt.Sprintf("key-%06d", keys.Add(1)) }),
		plan:      "create/error-at-patch-configmaps-client", report: "should match configmaps server: .data.value",
	},
	{
		name: "an outside resource is made twice",
		reconcile: func(p *process) error {
			if !p.buggy {
				return p.ensureVolume()
			}
			if p.w.Status.Token == "" {
				return p.newVolume()
			}
			return nil
		},
		finalize: (*process).release,
		plan:     "create/crash-after-cloud-put", report: "cloud (of any name): 2 created and 0 deleted, and should be 1 and 0",
	},
	{
		name: "an error is taken for absence",
		reconcile: func(p *process) error {
			if ids, _ := p.volumes(); p.buggy && len(ids) > 0 {
				return nil
			} else if p.buggy {
				return p.newVolume()
			}
			return p.ensureVolume()
		},
		finalize: (*process).release,
		plan:     "note-two/error-at-cloud-list", report: "exists, and should not",
	},
	{
		name: "state is kept in memory",
		reconcile: func(p *process) error {
			if !p.buggy {
				_, err := p.children.Prune(p.ctx, p.w, p.w.Spec.Note)
				return errors.Join(err, p.apply(p.w.Spec.Note, ""))
			}
			if last := p.memory["last"]; last != "" && last != p.w.Spec.Note {
				if err := p.children.Delete(p.ctx, p.w, last); err != nil {
					return err
				}
			}
			p.memory["last"] = p.w.Spec.Note
			return p.apply(p.w.Spec.Note, "")
		},
		plan: "note-two/while-down", report: "configmaps one exists, and should not",
	},
	{
		name: "a restart writes",
		reconcile: func(p *process) error {
			if p.memory["id"] == "" && p.buggy {
				p.memory["id"] = rand.Text()
			}
			return p.apply("a", p.memory["id"])
		},
		plan: "create/restart", report: "a new process should write nothing, and did: patch configmaps a (.data.value)",
	},
	{
		name: "a second child is made only with the first",
		reconcile: func(p *process) error {
			if p.buggy && p.has("first") {
				return nil
			}
			if err := p.apply("first", ""); err != nil {
				return err
			}
			return p.apply("second", "")
		},
		plan: "create/lost-reply-to-patch-configmaps-first", report: "configmaps second is missing",
	},
	{
		name:      "it acts on a change and not on the state",
		reconcile: monitorOnChange,
		steps:     []ctrltest.Step{creating("off"), noting("on")},
		plan:      "note-on/together-with-create", report: "configmaps monitor is missing",
	},
	{
		name:      "it acts on a change in a step that reads first",
		reconcile: monitorOnChange,
		steps:     []ctrltest.Step{creating("off"), readingFirst(noting("on"))},
		plan:      "note-on/together-with-create", report: "configmaps monitor is missing",
	},
	{
		name:      "it acts on a change, which cuts short a step that reads first",
		reconcile: monitorOnChange,
		steps: []ctrltest.Step{creating("off"), readingFirst(ctrltest.Step{Name: "on", Do: func(env *ctrltest.Env) {
			noting("on").Do(env)
			env.Get(configMap("monitor"))
			env.Create(configMap("later"))
		}})},
		plan: "on/together-with-create", report: "monitor does not exist",
	},
	{
		name: "it remembers a state, and the next step waits first",
		reconcile: func(p *process) error {
			if p.w.Spec.Note == "on" && (p.memory["note"] == "off" || !p.buggy) {
				p.w.Status.Token = "started"
			}
			p.memory["note"] = p.w.Spec.Note
			return p.apply("a", "")
		},
		steps: []ctrltest.Step{creating("off"), {Name: "start", Do: func(env *ctrltest.Env) {
			env.WaitFor(configMap("a"), nil)
			noting("on").Do(env)
		}}},
		plan: "start/while-down", report: `.status.token is absent, and should be "started"`,
	},
	{
		name: "a child keeps the first spec",
		reconcile: func(p *process) error {
			if !p.buggy {
				return p.apply("a", p.w.Spec.Note)
			}
			_, err := p.ensure("a", p.w.Spec.Note)
			return err
		},
		steps: []ctrltest.Step{creating("one"), noting("two"), noting("three")},
		plan:  "note-three/direct-route", report: `configmaps a: .data.value is "three", and should be "one"`,
	},
	{
		name:      "a child is left behind",
		reconcile: func(p *process) error { return p.apply("a", p.w.Spec.Note) },
		byLabel:   true,
		report:    "configmaps a is left behind",
	},
	{
		name:      "a finalizer lets go early",
		reconcile: (*process).ensureVolume,
		finalize: func(p *process) error {
			if err := p.release(); !p.buggy {
				return err
			}
			return nil
		},
		plan: "delete-all/error-at-cloud-remove", report: "exists, and should not",
	},
	{
		name:      "a finalizer cannot be repeated",
		reconcile: func(p *process) error { return p.apply("a", "") },
		finalize: func(p *process) error {
			err := p.plain.ConfigMaps(p.w.Namespace).Delete(p.ctx, "a", metav1.DeleteOptions{})
			if apierrors.IsNotFound(err) && !p.buggy {
				return nil
			}
			return err
		},
		plan: "delete-all/crash-after-delete-configmaps-a", report: "widgets a exists, and should not",
	},
	{
		name:      "cleanup has no finalizer",
		reconcile: (*process).ensureVolume,
		deleted:   (*process).release,
		finalize:  (*process).release,
		plan:      "delete-all/while-down", report: "exists, and should not",
	},
	{
		name: "a list is in map order",
		reconcile: func(p *process) error {
			hosts := slices.Collect(maps.Keys(map[string]bool{"a": true, "b": true, "c": true, "d": true, "e": true}))
			if !p.buggy {
				slices.Sort(hosts)
			}
			return p.apply("a", strings.Join(hosts, ","))
		},
		plan: "create/extra-reconcile", report: "configmaps a",
	},
	{
		name: "the time is written on each reconcile",
		reconcile: func(p *process) error {
			if p.buggy || p.w.Status.Token == "" {
				p.w.Status.Token = metav1.Now().UTC().Format("2006-01-02T15:04:05Z")
			}
			return nil
		},
		plan: "create/extra-reconcile", report: "should write nothing, and did: patch widgets/status a (.status.token)",
	},
	{
		name: "a deleted child stays away",
		reconcile: func(p *process) error {
			if p.buggy && p.w.Status.Token == p.w.Spec.Note {
				return nil
			}
			if err := p.apply("a", p.w.Spec.Note); err != nil {
				return err
			}
			p.w.Status.Token = p.w.Spec.Note
			return nil
		},
		plan: "note-two/delete-configmaps-a", report: "configmaps a is missing",
	},
	{
		name: "an edit is not repaired",
		reconcile: func(p *process) error {
			if p.buggy && p.has(p.w.Name) {
				return nil
			}
			return p.apply(p.w.Name, "fixed")
		},
		plan: "create/edit-configmaps-a", report: `.data.value is "fixedx", and should be "fixed"`,
	},
	{
		name: "a conflict is taken for success",
		reconcile: func(p *process) error {
			if _, err := p.ensure("a", ""); err != nil {
				return err
			}
			live, err := p.plain.ConfigMaps(p.w.Namespace).Get(p.ctx, "a", metav1.GetOptions{})
			if err != nil || live.Annotations["note"] == p.w.Spec.Note {
				return err
			}
			desired := corev1ac.ConfigMap("a", p.w.Namespace).WithResourceVersion(live.ResourceVersion).
				WithAnnotations(map[string]string{"note": p.w.Spec.Note})
			_, err = p.plain.ConfigMaps(p.w.Namespace).Apply(p.ctx, desired, metav1.ApplyOptions{FieldManager: "plain"})
			if apierrors.IsConflict(err) && p.buggy {
				return nil
			}
			return err
		},
		plan: "note-two/conflict-at-patch-configmaps-a", report: `.metadata.annotations.note is "one", and should be "two"`,
	},
	{
		name: "a stale cache is trusted",
		reconcile: func(p *process) error {
			mine := labels.Set{"widget": string(p.w.UID)}
			client := p.plain.ConfigMaps(p.w.Namespace)
			if cached, err := p.others.List(mine.AsSelector()); err != nil || len(cached) > 0 {
				return err
			}
			if !p.buggy {
				if live, err := client.List(p.ctx, metav1.ListOptions{LabelSelector: mine.String()}); err != nil || len(live.Items) > 0 {
					return err
				}
			}
			owner := metav1.NewControllerRef(p.w, metav1.SchemeGroupVersion.WithKind("Widget"))
			owner.APIVersion = sample.Group + "/v1"
			meta := metav1.ObjectMeta{GenerateName: "a-", Labels: mine, OwnerReferences: []metav1.OwnerReference{*owner}}
			_, err := client.Create(p.ctx, &corev1.ConfigMap{ObjectMeta: meta}, metav1.CreateOptions{})
			return err
		},
		plan: "create/stale-configmaps", report: "exists, and should not",
	},
	{
		name: "a watch is missing",
		reconcile: func(p *process) error {
			_, err := p.others.ConfigMaps(p.w.Namespace).Get(p.w.Spec.Note)
			p.w.Status.Token = map[bool]string{true: "found", false: "missing"}[err == nil]
			return nil
		},
		readsOnly: true,
		steps: []ctrltest.Step{
			creating("settings"),
			{Name: "configure", Do: func(env *ctrltest.Env) { env.Create(configMap("settings")) }},
		},
		plan: "configure/extra-reconcile", report: "should write nothing, and did: patch widgets/status a (.status.token)",
	},
	{
		name: "a successor is taken for its predecessor",
		reconcile: func(p *process) error {
			key := string(p.w.UID)
			if p.buggy {
				key = p.w.Name
			}
			if p.memory[key] != "" {
				return nil
			}
			err := p.put(p.w.Name, "registered")
			if err == nil {
				p.memory[key] = "registered"
			}
			return err
		},
		finalize: (*process).release,
		plan:     "create/recreate-widgets-a", report: "cloud a is missing",
	},
	{
		name: "an error ends in a panic",
		reconcile: func(p *process) error {
			child, err := p.children.Apply(p.ctx, p.w, p.desired("a", p.w.Spec.Note))
			if err == nil || p.buggy {
				p.w.Status.Token = child.Name
			}
			return err
		},
		plan: "create/error-at-patch-configmaps-a", report: "has panicked",
	},
	{
		name: "an error is never retried",
		reconcile: func(p *process) error {
			err := p.put(p.w.Name, p.w.Spec.Note)
			if err != nil && p.buggy {
				return ctrl.TerminalError(err)
			}
			return err
		},
		finalize: (*process).release,
		plan:     "note-two/error-at-cloud-put", report: `cloud a: .value is "one", and should be "two"`,
	},
	{
		name: "each reconcile fails after a change",
		reconcile: func(p *process) error {
			if p.buggy && p.w.Spec.Note == "two" {
				return p.apply("not a name", "")
			}
			return nil
		},
		report: `the controller fails after the step "note two"`,
	},
	{
		name: "a key is drawn anew at each change",
		reconcile: func(p *process) error {
			return p.cloud.Write("put", func(resources map[string]string) error {
				key, host, found := strings.Cut(resources[p.w.Name], "@")
				if !found || p.buggy && host != p.w.Spec.Note {
					key = rand.Text()
				}
				resources[p.w.Name] = key + "@" + p.w.Spec.Note
				return nil
			})
		},
		finalize: (*process).release,
		report:   `a random value is made anew in the step "note two"`,
	},
	{
		name: "an error leaves a password empty",
		reconcile: func(p *process) error {
			var password string
			err := p.cloud.Read("draw", func(map[string]string) error {
				password = rand.Text()
				return nil
			})
			if err == nil || p.buggy {
				_, err = p.ensure("password", password)
			}
			return err
		},
		steps: []ctrltest.Step{creating("one")},
		plan:  "create/error-at-cloud-draw", report: `configmaps password: .data.value is "", and should be`,
	},
	{
		name: "a child has the start time",
		reconcile: func(p *process) error {
			if p.memory["start"] == "" && p.buggy {
				p.memory["start"] = time.Now().Format(time.RFC3339)
			}
			return p.apply("a", p.memory["start"])
		},
		steps: []ctrltest.Step{creating("one")},
		plan:  "create/restart", report: "a new process should write nothing",
	},
	{
		name: "a label is not repaired",
		reconcile: func(p *process) error {
			if child, err := p.children.Get(p.w, "a"); p.buggy && err == nil && child.Data["value"] == "fixed" {
				return nil
			}
			_, err := p.children.Apply(p.ctx, p.w, p.desired("a", "fixed").WithLabels(map[string]string{"team": "red"}))
			return err
		},
		steps: []ctrltest.Step{creating("one")},
		plan:  "create/edit-configmaps-a", report: `.metadata.labels.team is "redx", and should be "red"`,
	},
	{
		name: "only the status knows an outside resource",
		reconcile: func(p *process) error {
			err := p.cloud.Write("put", func(resources map[string]string) error {
				maps.DeleteFunc(resources, func(id, _ string) bool { return id == p.w.Status.Token || !p.buggy })
				resources[p.w.Spec.Note] = string(p.w.UID)
				return nil
			})
			if err == nil {
				p.w.Status.Token = p.w.Spec.Note
			}
			return err
		},
		finalize: (*process).release,
		plan:     "create/crash-after-cloud-put-through-note-two", report: "cloud one exists, and should not",
	},
	{
		name: "it never comes to rest",
		reconcile: func(p *process) error {
			if err := p.apply("a", ""); err != nil || !p.buggy {
				return err
			}
			return p.children.Delete(p.ctx, p.w, "a")
		},
		report: "does not come to rest",
	},
}
