// Package node publishes the weight of the Pods on each node.
package node

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrlgen/ctrlgen/examples/podindex/internal/controller/pod"
	ctrl "github.com/ctrlgen/ctrlgen/runtime"
)

// Reconciler reads the pod controller's index. It waits until that is filled, so it never publishes a partial sum.
//
// +ctrlgen:reconciles:kind=core/v1.Node,metadataOnly=true,trigger=labels,deleted=true
// +ctrlgen:uses:controller=pod,wait=true
// +ctrlgen:options:leaderElection=false,clientsets=false
type Reconciler struct {
	Deps
	// Pods holds the index.
	Pods *pod.Reconciler
	// Weights comes from NewWeights.
	Weights *prometheus.GaugeVec
}

// NewWeights returns the metric that the reconciler keeps.
func NewWeights() *prometheus.GaugeVec {
	return prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Name: "podindex_node_weight",
		Help: "The total weight of the Pods on a node.",
	}, []string{"node"})
}

// Reconcile adds up one node's Pods.
func (r *Reconciler) Reconcile(_ context.Context, node *metav1.PartialObjectMetadata) (ctrl.Result, error) {
	pods, err := r.Pods.PodsByNode.Get(node.Name)
	if err != nil {
		return ctrl.Result{}, err
	}
	var total float64
	for _, info := range pods {
		total += float64(info.Weight)
	}
	r.Weights.WithLabelValues(node.Name).Set(total)
	return ctrl.Done(), nil
}

// Deleted drops a node's series.
func (r *Reconciler) Deleted(_ context.Context, last *metav1.PartialObjectMetadata) error {
	r.Weights.DeleteLabelValues(last.Name)
	return nil
}
