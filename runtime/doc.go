// Package runtime holds what every controller needs: keys, results, terminal
// errors, and typed workers that run on any client-go workqueue. Import it as
// ctrl, so that it does not shadow the standard library's package:
//
//	import ctrl "github.com/ctrlgen/ctrlgen/runtime"
//
// The package is usable alone and knows no Kubernetes API. Caches are in
// runtime/cache, and the lifecycle of an object is in runtime/controller.
package runtime
