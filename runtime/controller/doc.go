// Package controller runs the lifecycle of an object around one typed function:
// queueing, retries, finalizers, status, children and shutdown.
//
// ctrlgen writes the calls to [New], [Owns], [Watches], [Reads] and [Writes] from a
// reconciler's markers, and the manager package runs the [Group]. A reconciler
// uses what those calls return: [Children], [Client], [View], [Recorder] and
// [Handle]. All of it can be written by hand as well.
//
// docs/guarantees.md states what the package promises, and what it does not.
package controller
