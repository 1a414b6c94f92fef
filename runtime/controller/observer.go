package controller

import (
	"context"
	"net/http"
	"time"

	"k8s.io/client-go/util/workqueue"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
)

// Observer lets metrics and tracing follow a group. Any field may be nil. A panic in one is not recovered.
type Observer struct {
	// Started is called for each controller when [Group.Run] begins, on a standby too.
	Started func(controller string, workers int)
	// Pass is called before each reconcile, which gets the context that it returns.
	// The function that it returns is called afterwards.
	Pass func(context.Context, Pass) (context.Context, func(Outcome))
	// Queue makes the metrics of each controller's queue, under the controller's name.
	Queue workqueue.MetricsProvider
	// Transport wraps that of the group's requests, and of clients made from its Config or
	// HTTPClient. A request that a reconcile makes has the context that Pass returned.
	Transport func(http.RoundTripper) http.RoundTripper
}

// Pass describes one reconcile that is about to start.
type Pass struct {
	Controller string
	Key        ctrl.Key
	// ID is the reconcileID of its log lines.
	ID string
	// Why is the first of Causes, for people to read: "created", "resync",
	// "ConfigMap shop/a updated".
	Why string
	// Causes holds every reason why the key was queued since its last reconcile, each
	// once. The first is the one that gave it its place in the queue. After the first
	// 32, causes of one type and kind become one, which has no key. Do not change it.
	Causes []Cause

	_ [0]func() // not comparable, so that a later field can be of any type
}

// Outcome is how a reconcile ended.
type Outcome struct {
	Result ctrl.Result
	Err    error
	// Conflict is set if Err is only a write that lost a race. Such a reconcile is
	// repeated with no log line, event or change of the ready condition. From the
	// fifth error in a row, a conflict is a failure like any other, and this is not set.
	Conflict bool
	Panicked bool
	TimedOut bool
	// StatusDropped is set if a status that could not be saved was given up, whole or in part.
	StatusDropped bool
	Duration      time.Duration

	_ [0]func() // not comparable, so that a later field can be of any type
}

// Summary describes the outcome with no message and no text of an error. result is "done", "waiting",
// "stalled", "unchanged", "conflict" or "failed". reason is that of the ready condition, and is empty
// where that stays as it is.
func (o Outcome) Summary() (result, reason string) {
	reason, _, _ = conditionText(o.Result, o.Err)
	switch {
	case o.Conflict:
		return "conflict", ""
	case o.Err != nil:
		return "failed", reason
	case o.Result.IsDone():
		return "done", reason
	case o.Result.IsStalled():
		return "stalled", reason
	case o.Result.IsUnchanged():
		return "unchanged", ""
	default:
		return "waiting", reason
	}
}
