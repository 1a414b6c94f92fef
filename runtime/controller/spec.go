package controller

import (
	"context"
	"time"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
)

// Spec declares what a controller does with the kind that it reconciles. V is
// the value that its cache holds. Each ability is off by default.
type Spec[V any] struct {
	// Reconcile gets a private copy of the object. It is required, and must be idempotent.
	//
	// An object that is being deleted goes to Finalize instead. With no
	// finalizer it goes to Reconcile, unless the controller owns children by
	// reference, which it would make again as the garbage collector removes them.
	Reconcile func(context.Context, V) (ctrl.Result, error)

	// Status saves what a reconcile changed in the object's status, however the reconcile
	// ended. It needs a cache of whole objects.
	Status bool
	// Ready is the type of a condition that follows the outcome of each reconcile.
	// observedGeneration is kept too, wherever the Go types have it. It implies Status.
	Ready string
	// Stalled keeps the condition Stalled too, by which Flux and Helm know that waiting is
	// in vain. It is true after [ctrl.Stalled] or a terminal error, and otherwise absent.
	// It needs Ready.
	Stalled bool

	// Finalizer is added before the first Reconcile, and removed once Finalize
	// is done. Set both or neither.
	Finalizer string
	Finalize  func(context.Context, V) (ctrl.Result, error)

	// Deleted gets the last known state of a deleted object, before any reconcile of
	// a successor of the same name. It is best effort: a deletion is missed if
	// no replica is at work when it happens, or if the process ends before the
	// call succeeds. For cleanup that must happen, use a finalizer.
	Deleted func(context.Context, V) error

	// Writes are the methods of the [Client] that may be used, beside Get and List.
	// PatchStatus is refused here: Status saves that.
	Writes Verbs
	// Trigger says which updates of the object start a reconcile.
	Trigger Trigger[V]
	Options Options
}

// Verbs is a set of writes.
type Verbs uint

// The writes of a [Client].
const (
	Create Verbs = 1 << iota
	Update
	Patch
	Delete
	PatchStatus
)

// Trigger is a predicate on updates. An update starts a reconcile if any field that
// is set accepts it, or if none is set. Creation, deletion and the start of a
// deletion always do.
type Trigger[V any] struct {
	// Generation accepts a change of metadata.generation, and every change of a
	// kind that has none.
	Generation bool
	// Labels accepts a change of the labels.
	Labels bool
	// Func accepts an update if it returns true. It must not change its arguments
	// or write to the server. While it runs, later events of this declaration wait.
	Func func(old, updated V) bool
}

// Options tunes one controller.
type Options struct {
	// Workers is how many reconciles may run at once. The default is the group's, or else 4.
	Workers int
	// Timeout cancels the context of a reconcile. The default is 5 minutes, and a
	// negative value means none.
	Timeout time.Duration
	// Resync is the period at which every object is reconciled. The default is the
	// group's, or else 10 minutes. A negative value means never.
	Resync time.Duration
	// Backoff rate-limits the retries of each key. See [ctrl.Backoff] for the default.
	Backoff ctrl.Backoff
	// NoLeaderElection runs the controller on every replica. By default it runs
	// on the leader.
	NoLeaderElection bool
	// FinishBacklog goes on working through queued keys in a graceful shutdown.
	// By default no new reconcile starts.
	FinishBacklog bool
	// DeletedAttempts is how often Deleted is called for one object before it is
	// given up. The default is 15, which the default backoff spreads over about 3 minutes.
	DeletedAttempts int
	// FieldManager signs the controller's writes. The default is "ctrlgen-" and
	// the controller's name.
	FieldManager string
	// After names controllers whose caches must be synced before this one
	// starts. The default is none.
	After []string
}
