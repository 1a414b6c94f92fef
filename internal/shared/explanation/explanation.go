// Package explanation is what a manager answers to `ctrlgen explain`. It holds names, paths and reasons. It never holds the
// value of a field, the text of an error or the keys of a Secret.
//
// The command and the manager may be of different releases, so fields and reasons are only ever added.
package explanation

import "time"

// Report is the answer about one object.
type Report struct {
	// Now is the manager's time.
	Now time.Time `json:"now"`
	// Views has one for each controller that reconciles the kind.
	Views []View `json:"views"`
}

// View is what one controller knows of an object.
type View struct {
	Controller string `json:"controller"`
	Kind       string `json:"kind"`
	Name       string `json:"name"`

	State State `json:"state"`
	// Detail is the setting behind the state: a selector, a namespace, or the resources that are not synced.
	Detail string `json:"detail,omitempty"`
	// Errors is how many reconciles in a row have failed.
	Errors int `json:"errors,omitempty"`
	// Next is when a reconcile is due if nothing changes, and NextCause is why.
	Next      time.Time `json:"next,omitzero"`
	NextCause string    `json:"nextCause,omitempty"`

	Loop *Loop `json:"loop,omitempty"`
	// History is in the order of time.
	History []Entry `json:"history,omitempty"`
}

// State says where an object stands, or why something did not lead to a reconcile.
type State string

// The states.
const (
	Idle    State = "Idle"
	Queued  State = "Queued"
	Running State = "Running"
	Backoff State = "Backoff"
	Parked  State = "Parked"

	NotSynced    State = "NotSynced"
	NotLeader    State = "NotLeader"
	Starting     State = "Starting"
	ShuttingDown State = "ShuttingDown"

	NotFound         State = "NotFound"
	NotInstalled     State = "NotInstalled"
	OutsideNamespace State = "OutsideNamespace"
	OutsideSelector  State = "OutsideSelector"
	// NotCached stands for NotFound or OutsideSelector where the server was not asked, or did not answer.
	NotCached State = "NotCached"

	Undecodable State = "Undecodable"
	Terminating State = "Terminating"
	Predecessor State = "Predecessor"
	Filtered    State = "Filtered"
)

// Entry is a reconcile, or an occasion on which there was none.
type Entry struct {
	Time   time.Time `json:"time"`
	Causes []Cause   `json:"causes"`

	// Skipped says why there was no reconcile. Repeats is how often the same had happened just before.
	Skipped State `json:"skipped,omitempty"`
	Repeats int   `json:"repeats,omitempty"`

	// ID is the reconcileID of the log.
	ID     string  `json:"id,omitempty"`
	Writes []Write `json:"writes,omitempty"`
	// MoreSent and MoreSkipped count the writes that were left out.
	MoreSent    int `json:"moreSent,omitempty"`
	MoreSkipped int `json:"moreSkipped,omitempty"`
	// Outcome is nil while the reconcile runs.
	Outcome *Outcome `json:"outcome,omitempty"`
}

// Cause is one reason why an object was queued.
type Cause struct {
	Type string `json:"type"`
	// Kind and Name are empty unless another object has changed.
	Kind   string `json:"kind,omitempty"`
	Name   string `json:"name,omitempty"`
	Fields Fields `json:"fields,omitzero"`
}

// Fields are those that have changed.
type Fields struct {
	List []Field `json:"list,omitempty"`
	// More is set if some were left out.
	More bool `json:"more,omitempty"`
}

// Field is one that has changed.
type Field struct {
	// Path is empty for a change of something that the cache does not keep, or of a projected Secret.
	Path string `json:"path,omitempty"`
	// Writer is the field manager, if it is known.
	Writer string `json:"writer,omitempty"`
}

// Write is a request that changes an object, or one that was not needed.
type Write struct {
	Verb string `json:"verb"`
	// Kind is the name of the resource if a clientset wrote a kind that the controller does not cache.
	Kind        string `json:"kind"`
	Name        string `json:"name,omitempty"`
	Subresource string `json:"subresource,omitempty"`
	Fields      Fields `json:"fields,omitzero"`
	// Skipped is set if nothing was sent, and NoChange if the server changed nothing.
	Skipped  bool `json:"skipped,omitempty"`
	NoChange bool `json:"noChange,omitempty"`
	// Failure is the name of the HTTP status, or "NoReply".
	Failure string `json:"failure,omitempty"`
}

// Outcome is how a reconcile ended.
type Outcome struct {
	Result string        `json:"result"`
	Reason string        `json:"reason,omitempty"`
	Took   time.Duration `json:"took"`
	// Next is when the retry or the requeue that it led to was due.
	Next time.Time `json:"next,omitzero"`
}

// Loop is a field whose changes have kept an object reconciling.
type Loop struct {
	Time time.Time `json:"time"`
	// Kind and Name are those of the object that has the field.
	Kind  string `json:"kind"`
	Name  string `json:"name"`
	Field Field  `json:"field"`
	// Answer has the paths in that object that the last reconcile changed in its turn.
	Answer []string `json:"answer,omitempty"`
	// Recreated is set, and Field is empty, if the whole object keeps being deleted and created again.
	Recreated bool `json:"recreated,omitempty"`
}
