package ctrltest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/internal/probe"
	"github.com/ctrlgen/ctrlgen/runtime/internal/wire"
)

// WaitFor refreshes obj until it exists and ok, unless nil, returns true.
func (e *Env) WaitFor(obj cache.Object, ok func() bool) {
	e.t.Helper()
	at, _ := e.locate(obj)
	e.wait(at.String(), &at, func(ctx context.Context) error {
		if err := e.read(ctx, at, obj); err != nil {
			return err
		}
		if ok != nil && !ok() {
			return errors.New("it is not as the test wants it")
		}
		return nil
	})
}

// WaitForCondition refreshes obj until a condition in its status has the given
// status, and returns it. One that was set for an earlier generation does not count.
func (e *Env) WaitForCondition(obj cache.Object, conditionType string, status metav1.ConditionStatus) metav1.Condition {
	e.t.Helper()
	at, _ := e.locate(obj)
	var found metav1.Condition
	e.wait(fmt.Sprintf("%s to have %s=%s", at, conditionType, status), &at, func(ctx context.Context) error {
		if err := e.read(ctx, at, obj); err != nil {
			return err
		}
		var view struct {
			Status struct {
				ObservedGeneration int64              `json:"observedGeneration"`
				Conditions         []metav1.Condition `json:"conditions"`
			} `json:"status"`
		}
		if err := overwrite(&view, obj); err != nil {
			return err
		}
		i := slices.IndexFunc(view.Status.Conditions, func(c metav1.Condition) bool { return c.Type == conditionType })
		if i < 0 {
			return errors.New("it has no such condition")
		}
		found = view.Status.Conditions[i]
		observed := found.ObservedGeneration
		if observed == 0 {
			observed = view.Status.ObservedGeneration
		}
		switch {
		case observed > 0 && observed < obj.GetGeneration():
			return fmt.Errorf("the condition is about generation %d, not %d", observed, obj.GetGeneration())
		case found.Status != status:
			return fmt.Errorf("it is %s: %s: %s", found.Status, found.Reason, found.Message)
		}
		return nil
	})
	return found
}

// WaitForDeletion waits until obj is gone. If obj has a UID, a successor of the
// same name counts as that.
func (e *Env) WaitForDeletion(obj cache.Object) {
	e.t.Helper()
	at, _ := e.locate(obj)
	e.wait(at.String()+" to go", &at, func(ctx context.Context) error {
		live, err := e.resource(at).Get(ctx, at.name, metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err), err == nil && obj.GetUID() != "" && live.GetUID() != obj.GetUID():
			return nil
		case err != nil:
			return err
		case live.GetDeletionTimestamp() != nil:
			return fmt.Errorf("it is held by the finalizers %q", live.GetFinalizers())
		case len(live.GetOwnerReferences()) > 0 && !e.options.garbageCollection && e.exploring == nil:
			return errors.New("nobody has deleted it; objects follow their owners only with ctrltest.WithGarbageCollection")
		}
		return errors.New("nobody has deleted it")
	})
}

// WaitForIdle waits until the controller has seen every change on the server, and
// has no reconcile running or queued, and no retry due within a second. It does not wait
// for a requeue by After. Then a test can assert that something did not happen.
func (e *Env) WaitForIdle() {
	e.t.Helper()
	e.needServer("WaitForIdle")
	if e.exploring != nil {
		e.await()
		return
	}
	if e.running == nil {
		e.t.Fatal("ctrltest: WaitForIdle needs a controller that runs in this process")
	}
	e.wait("the controller to be idle", nil, func(ctx context.Context) error {
		idle, err := e.group.Idle(wire.ForHarness(ctx))
		if err == nil && !idle {
			err = errors.New("it is still busy")
		}
		return err
	})
}

// waitForChanges waits until a controller that runs by itself has reconciled every change on the server. Unlike WaitForIdle
// it does not wait for retries, of which an owner that waits for its children has one ahead at all times.
func (e *Env) waitForChanges() {
	e.t.Helper()
	if e.running == nil || e.exploring != nil {
		return
	}
	process := probe.Of(e.group)
	e.poll("the controller to reconcile every change", nil, func(ctx context.Context) error {
		for _, c := range process.Caches {
			if caughtUp, err := c.CaughtUp(wire.ForHarness(ctx)); !caughtUp {
				return cmp.Or(err, errors.New("its caches are behind"))
			}
		}
		for _, c := range process.Controllers {
			routed := c.Routed() // first, since it queues an event's keys before it is done with it
			if atRest, _ := c.Queue.AtRest(); !routed || !atRest {
				return errors.New("it is still busy")
			}
		}
		return nil
	})
}

// WaitForEvent waits for an event about obj with the given reason, and returns it.
func (e *Env) WaitForEvent(obj cache.Object, reason string) eventsv1.Event {
	e.t.Helper()
	at, kind := e.locate(obj)
	var found eventsv1.Event
	e.wait(fmt.Sprintf("an event %s about %s", reason, at), &at, func(ctx context.Context) error {
		events, err := e.events(ctx, kind.GVK.Kind, obj)
		for _, found = range slices.Backward(events) {
			if found.Reason == reason {
				return nil
			}
		}
		return errors.Join(err, errors.New("there is none"))
	})
	return found
}

// Events returns the events about obj so far, oldest first. They are sent in the
// background, so call WaitForIdle first. In a step of Explore, use WaitForEvent.
func (e *Env) Events(obj cache.Object) []eventsv1.Event {
	e.t.Helper()
	e.await()
	at, kind := e.locate(obj)
	ctx, cancel := e.context()
	defer cancel()
	events, err := e.events(ctx, kind.GVK.Kind, obj)
	e.check(err, "listing the events about "+at.String())
	return events
}

func (e *Env) events(ctx context.Context, kind string, obj metav1.Object) ([]eventsv1.Event, error) {
	at := ref{resource: eventsv1.SchemeGroupVersion.WithResource("events"), namespace: obj.GetNamespace()}
	live, err := e.resource(at).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	var list eventsv1.EventList
	if err := overwrite(&list, live); err != nil {
		return nil, err
	}
	events := slices.DeleteFunc(list.Items, func(event eventsv1.Event) bool {
		about := event.Regarding
		otherUID := about.UID != "" && obj.GetUID() != "" && about.UID != obj.GetUID()
		return about.Kind != kind || about.Name != obj.GetName() || otherUID
	})
	slices.SortStableFunc(events, func(a, b eventsv1.Event) int { return a.EventTime.Compare(b.EventTime.Time) })
	return events, nil
}

// Eventually calls check until it returns nil. It is for what is not an object: a
// file, a fake of an external service.
func (e *Env) Eventually(check func() error) {
	e.t.Helper()
	e.wait("the test's check to pass", nil, func(context.Context) error { return check() })
}

// wait is poll for what the controller is to bring about.
func (e *Env) wait(what string, about *ref, try func(context.Context) error) {
	e.t.Helper()
	if e.exploring == nil {
		e.poll(what, about, try)
		return
	}
	e.await()
	first := true
	e.pollFor(e.options.stepTimeout, what, about, func(ctx context.Context) error {
		if !first {
			e.awaitMore()
		}
		first = false
		return try(ctx)
	})
}

// poll calls try until it returns nil, and else fails the test with a description
// of the object, if there is one. Offline nothing changes by itself, so it tries once.
func (e *Env) poll(what string, about *ref, try func(context.Context) error) {
	e.t.Helper()
	e.pollFor(e.options.timeout, what, about, try)
}

func (e *Env) pollFor(limit time.Duration, what string, about *ref, try func(context.Context) error) {
	e.t.Helper()
	deadline := time.Now().Add(limit)
	for pause := 2 * time.Millisecond; ; pause = min(2*pause, 100*time.Millisecond) {
		// Each try has time of its own, so that the last complaint is never just the deadline.
		ctx, cancel := e.context()
		err := try(ctx)
		cancel()
		if err == nil {
			return
		}
		broken := e.broken()
		switch {
		case broken != nil:
			err = broken
		case e.server == nil:
			err = fmt.Errorf("%w (offline, only Reconcile runs the controller)", err)
		case time.Now().After(deadline):
			what += fmt.Sprintf(" (for %v)", limit)
			if remedy := e.traffic.escalationRemedy(); remedy != "" {
				err = fmt.Errorf("%w\n%s", err, remedy)
			}
			if line := e.log.lastError(); line != "" {
				err = fmt.Errorf("%w\n--- the controller's last error:\n%s", err, line)
			}
		default:
			time.Sleep(pause)
			continue
		}
		description := ""
		if about != nil {
			description = e.describe(*about)
		}
		e.t.Fatalf("ctrltest: waiting for %s: %v\n%s", what, err, description)
	}
}

// await lets an explored controller do all that it can, for a step that depends on that.
func (e *Env) await() {
	e.t.Helper()
	if e.exploring != nil {
		e.check(e.exploring.Await(), "waiting for the controller")
	}
}

// awaitMore is await for a step that cannot go on with what it has found.
func (e *Env) awaitMore() {
	e.t.Helper()
	e.check(e.exploring.AwaitMore(), "waiting for the controller")
}

// awaitToRead is await before a read of an object, or with no name of a list.
func (e *Env) awaitToRead(at ref) {
	e.t.Helper()
	isRead := func(own ref) bool { return own == ref{at.resource, at.namespace, cmp.Or(at.name, own.name)} }
	if e.exploring != nil && slices.ContainsFunc(e.created, isRead) {
		e.check(e.exploring.AwaitOwn(), "waiting for the controller")
	} else {
		e.await()
	}
}

// awaitUnlessOwn is await before a write to an object that the controller may have to make first.
func (e *Env) awaitUnlessOwn(at ref) {
	e.t.Helper()
	if !slices.Contains(e.created, at) {
		e.await()
	}
}
