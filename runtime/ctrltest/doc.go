// Package ctrltest tests controllers against a real API server, as envtest does
// for controller-runtime.
//
// [Start] gives a test the project's CRDs, a namespace of its own, and the
// controller running under exactly the rules in config/rbac. The tests of a package
// share one server, which ends with the test process: no TestMain is needed.
// [Offline] runs single reconciles with no server, and [Explore] looks for bugs by
// disturbing a controller.
//
// The methods of [Env] take typed objects, put them in the test's namespace unless
// they name another, and refresh them in place. They fail the test themselves, and
// then show the object, its events and the controller's log. Like t.Fatal, they
// must be called from the test's goroutine.
package ctrltest
