package children

import (
	"context"
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/klog/v2"

	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
	"github.com/ctrlgen/ctrlgen/runtime/internal/write"
)

// ErrReplacing says that a child has been deleted to be replaced, and is not gone yet.
var ErrReplacing = errors.New("it is being replaced")

// replace deletes a child that cannot be changed. With again, the child
// is to be read and converged once more.
//
// It stores nothing. Whoever finds the child terminating waits, and whoever finds it gone
// creates it, so the process may end at any point.
func (s *Set) replace(ctx context.Context, w write.Writer, d *desired, child *store.Item, refusal *ImmutableError) (again bool, err error) {
	replacing := fmt.Errorf("%w, since %s cannot be changed, and the old one is not gone yet",
		ErrReplacing, strings.Join(refusal.Fields, " and "))
	if child.Terminating {
		return false, replacing
	}
	refusal.Obstacle, err = s.obstacle(ctx, w, d, child)
	if err != nil {
		return write.Stale(err), fmt.Errorf("checking that it can be replaced: %w", err)
	}
	if refusal.Obstacle != "" {
		return false, refusal
	}
	lingers, err := w.Delete(ctx, child.Identity, s.Replace)
	if err != nil {
		return write.Stale(err), fmt.Errorf("deleting it to replace it: %w", err)
	}
	klog.FromContext(ctx).Info("Deleted a child to replace it", "kind", s.Cache.Resource().Kind, "child", kube.Name(d.key),
		"immutable", refusal.Fields, "propagation", s.Replace)
	return !lingers, replacing
}

// obstacle says why deleting a child would do harm, or returns "".
func (s *Set) obstacle(ctx context.Context, w write.Writer, d *desired, child *store.Item) (string, error) {
	res := s.Cache.Resource()
	live, err := s.readVersion(ctx, child)
	if err != nil {
		return "", err
	}
	manifest := d.manifest(res)
	if res.Group == "" && res.Kind == "Service" {
		manifest = withoutHeldNodePorts(manifest, live.tree)
	}
	// The server looks for the name last, and for a quota, of which the old child has a share, just before.
	err = s.Cache.Client().TryCreate(ctx, res, d.key, w.Manager, manifest)
	switch {
	case err == nil, apierrors.IsAlreadyExists(err), isOverQuota(err):
	case kube.Refused(err) && !kube.Denied(err) && !apierrors.IsTooManyRequests(err):
		return "the server would refuse the new one: " + err.Error(), nil
	default:
		return "", err
	}
	keepsPods := s.Replace == metav1.DeletePropagationOrphan
	switch {
	case keepsPods && res.Group == "batch" && res.Kind == "Job" && !hasManualSelector(d.body):
		return "a new Job selects Pods by its own UID, so the old ones would stay with no owner: use replace=background", nil
	case keepsPods && strandsPods(live.tree, d.body):
		return "the new selector does not match the old Pods, which would run on with no owner", nil
	case res.Group != "apps":
		return "", nil
	case !keepsPods && ownsClaims(live.tree):
		return "its volume claims would go with it, by its persistentVolumeClaimRetentionPolicy: use replace=orphan", nil
	case keepsPods && losesReplicas(live.tree, d.body):
		return "the desired state has no spec.replicas, so the new one would stop all Pods but one: set that until it is replaced", nil
	default:
		return "", nil
	}
}

func hasManualSelector(job jsontree.Object) bool {
	manual, _, _ := unstructured.NestedBool(job, "spec", "manualSelector")
	return manual
}

// ownsClaims reports whether the garbage collector deletes a StatefulSet's claims with it.
func ownsClaims(live jsontree.Object) bool {
	policy, _, _ := unstructured.NestedString(live, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted")
	return policy == "Delete"
}

// losesReplicas reports whether somebody else, such as an autoscaler, has scaled a workload beyond the default.
func losesReplicas(live, desired jsontree.Object) bool {
	replicas, _, _ := unstructured.NestedInt64(live, "spec", "replicas")
	wanted, _, _ := unstructured.NestedFieldNoCopy(desired, "spec", "replicas")
	return replicas > 1 && wanted == nil
}

func isOverQuota(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), "exceeded quota")
}

// strandsPods reports whether a workload as desired could not adopt what live has made.
func strandsPods(live, desired jsontree.Object) bool {
	podLabels, hasTemplate, _ := unstructured.NestedStringMap(live, "spec", "template", "metadata", "labels")
	tree, _, _ := unstructured.NestedMap(desired, "spec", "selector")
	var parsed metav1.LabelSelector
	if !hasTemplate || runtime.DefaultUnstructuredConverter.FromUnstructured(tree, &parsed) != nil {
		return false
	}
	selector, err := metav1.LabelSelectorAsSelector(&parsed)
	return err == nil && !selector.Matches(labels.Set(podLabels))
}
