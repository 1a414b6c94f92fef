package memserver

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/utils/ptr"
)

func (s *Server) delete(r request, live *object) (*object, error) {
	var options metav1.DeleteOptions
	if len(r.body) > 0 {
		if err := json.Unmarshal(r.body, &options); err != nil {
			return nil, err
		}
	}
	if faults := metavalidation.ValidateDeleteOptions(&options); len(faults) > 0 {
		return nil, r.invalid(faults...)
	}
	if p := options.Preconditions; p != nil {
		otherUID := p.UID != nil && *p.UID != live.GetUID()
		otherVersion := p.ResourceVersion != nil && *p.ResourceVersion != live.GetResourceVersion()
		if otherUID || otherVersion {
			return nil, r.conflict()
		}
	}
	grace, left := r.gracePeriod(live, options), live.GetDeletionGracePeriodSeconds()
	if left != nil && *left <= grace || len(options.DryRun) > 0 {
		return live, nil
	}
	if live.GetDeletionTimestamp() == nil && live.GetGeneration() > 0 {
		live.SetGeneration(live.GetGeneration() + 1)
	}
	live.SetDeletionTimestamp(ptr.To(metav1.NewTime(time.Now().Add(time.Duration(grace) * time.Second))))
	live.SetDeletionGracePeriodSeconds(&grace)
	live.SetFinalizers(r.withPropagation(live.GetFinalizers(), options))
	if r.kind.is("Namespace") {
		live.Object["status"] = map[string]any{"phase": string(corev1.NamespaceTerminating)}
	}
	return s.store(r, live), nil
}

// gracePeriod is 0 but for a Pod that a kubelet would have to stop.
func (r request) gracePeriod(o *object, options metav1.DeleteOptions) int64 {
	node, _, _ := unstructured.NestedString(o.Object, "spec", "nodeName")
	phase, _, _ := unstructured.NestedString(o.Object, "status", "phase")
	if !r.kind.is("Pod") || node == "" || phase == string(corev1.PodSucceeded) || phase == string(corev1.PodFailed) {
		return 0
	}
	declared := ptr.To(int64(corev1.DefaultTerminationGracePeriodSeconds))
	if seconds, ok, _ := unstructured.NestedInt64(o.Object, "spec", "terminationGracePeriodSeconds"); ok {
		declared = &seconds
	}
	return *cmp.Or(options.GracePeriodSeconds, declared)
}

// withPropagation returns finalizers with the one, if any, by which the garbage collector is told what to do with the
// object's dependents. Nothing here removes it, as on a server with no garbage collector.
func (r request) withPropagation(finalizers []string, options metav1.DeleteOptions) []string {
	isPropagation := func(name string) bool {
		return name == metav1.FinalizerOrphanDependents || name == metav1.FinalizerDeleteDependents
	}
	policy := metav1.DeletePropagationBackground
	switch {
	case options.PropagationPolicy != nil:
		policy = *options.PropagationPolicy
	case slices.ContainsFunc(finalizers, isPropagation):
		return finalizers
	case r.kind.is("Job ReplicationController"):
		policy = metav1.DeletePropagationOrphan
	}
	finalizers = slices.DeleteFunc(finalizers, isPropagation)
	switch policy {
	case metav1.DeletePropagationOrphan:
		return append(finalizers, metav1.FinalizerOrphanDependents)
	case metav1.DeletePropagationForeground:
		return append(finalizers, metav1.FinalizerDeleteDependents)
	}
	return finalizers
}

// isGone reports whether nothing holds up o's deletion. A Namespace waits for a controller to empty it.
func (r request) isGone(o *object) bool {
	grace := o.GetDeletionGracePeriodSeconds()
	return grace != nil && *grace == 0 && len(o.GetFinalizers()) == 0 && !r.kind.is("Namespace")
}
