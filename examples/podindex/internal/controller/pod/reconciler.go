// Package pod keeps an index of all Pods by their node.
package pod

import (
	"cmp"
	"context"
	"time"

	"k8s.io/klog/v2"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
)

// Reconciler follows Pods, and tells the node controller which nodes they concern. It writes nothing.
//
// +ctrlgen:reconciles:kind=core/v1.Pod,project=Project,deleted=true
// +ctrlgen:index:name=PodsByNode,by=nodeOf
// +ctrlgen:uses:controller=node
// +ctrlgen:options:leaderElection=false,clientsets=false
type Reconciler struct {
	Deps
	// Remind is how often a pending Pod is logged. Default: one minute.
	Remind time.Duration
}

// Reconcile is not called for a change that leaves a Pod's Info as it was.
func (r *Reconciler) Reconcile(ctx context.Context, pod *Info) (ctrl.Result, error) {
	r.recount(pod)
	if pod.Pending {
		klog.FromContext(ctx).V(1).Info("Pod is pending", "node", pod.Node)
		return ctrl.Done().After(cmp.Or(r.Remind, time.Minute)), nil
	}
	return ctrl.Done(), nil
}

// Deleted gets a Pod's last state, with no finalizer on it.
func (r *Reconciler) Deleted(ctx context.Context, last *Info) error {
	klog.FromContext(ctx).Info("Pod is gone", "node", last.Node, "ip", last.IP)
	r.recount(last)
	return nil
}

func (r *Reconciler) recount(pod *Info) {
	if pod.Node != "" {
		r.NodeController.Enqueue(ctrl.Key{Name: pod.Node})
	}
}
