package ctrltest

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/ctrlgen/ctrlgen/runtime/cache"
)

// RollOut waits until a Deployment, a StatefulSet or a DaemonSet exists, and gives it the
// status that a cluster reports once every Pod of its present spec is available. It makes
// no Pods, and a DaemonSet has one node. A later change of the spec needs another call.
//
// Like CompleteJob and FailJob, it first lets the controller reconcile the test's changes. It
// does not wait for a retry: where the new spec takes one, call WaitFor first.
func (e *Env) RollOut(workload cache.Object) {
	e.t.Helper()
	var report func()
	switch w := workload.(type) {
	case *appsv1.Deployment:
		report = func() { rollOutDeployment(w) }
	case *appsv1.StatefulSet:
		report = func() { rollOutStatefulSet(w) }
	case *appsv1.DaemonSet:
		report = func() { rollOutDaemonSet(w) }
	default:
		e.t.Fatalf("ctrltest: RollOut takes a Deployment, a StatefulSet or a DaemonSet of apps/v1, not a %T: "+
			"use CompleteJob for a Job, and UpdateStatus for any other", workload)
	}
	e.waitForChanges()
	e.WaitFor(workload, nil)
	e.UpdateStatus(workload, report)
}

func rollOutDeployment(d *appsv1.Deployment) {
	n := ptr.Deref(d.Spec.Replicas, 1)
	condition := func(conditionType appsv1.DeploymentConditionType, reason string) appsv1.DeploymentCondition {
		return appsv1.DeploymentCondition{
			Type: conditionType, Status: corev1.ConditionTrue, Reason: reason,
			LastUpdateTime: metav1.Now(), LastTransitionTime: metav1.Now(),
		}
	}
	d.Status = appsv1.DeploymentStatus{
		ObservedGeneration: d.Generation, CollisionCount: d.Status.CollisionCount,
		Replicas: n, UpdatedReplicas: n, ReadyReplicas: n, AvailableReplicas: n,
		Conditions: []appsv1.DeploymentCondition{
			condition(appsv1.DeploymentAvailable, "MinimumReplicasAvailable"),
			condition(appsv1.DeploymentProgressing, "NewReplicaSetAvailable"),
		},
	}
}

func rollOutStatefulSet(s *appsv1.StatefulSet) {
	n := ptr.Deref(s.Spec.Replicas, 1)
	revision := fmt.Sprintf("%s-%d", s.Name, s.Generation)
	s.Status = appsv1.StatefulSetStatus{
		ObservedGeneration: s.Generation, CollisionCount: s.Status.CollisionCount,
		Replicas: n, CurrentReplicas: n, UpdatedReplicas: n, ReadyReplicas: n, AvailableReplicas: n,
		CurrentRevision: revision, UpdateRevision: revision,
	}
}

func rollOutDaemonSet(d *appsv1.DaemonSet) {
	d.Status = appsv1.DaemonSetStatus{
		ObservedGeneration: d.Generation, CollisionCount: d.Status.CollisionCount,
		DesiredNumberScheduled: 1, CurrentNumberScheduled: 1, UpdatedNumberScheduled: 1, NumberReady: 1, NumberAvailable: 1,
	}
}

// CompleteJob waits until a Job exists, and gives it the status of one that has succeeded.
func (e *Env) CompleteJob(job *batchv1.Job) {
	e.t.Helper()
	e.endJob(job, batchv1.JobSuccessCriteriaMet, batchv1.JobComplete, func() (reason, message string) {
		job.Status.CompletionTime = ptr.To(metav1.Now())
		job.Status.Succeeded = ptr.Deref(job.Spec.Completions, ptr.Deref(job.Spec.Parallelism, 1))
		if ptr.Deref(job.Spec.CompletionMode, "") == batchv1.IndexedCompletion {
			job.Status.CompletedIndexes = indexes(job.Status.Succeeded)
		}
		return batchv1.JobReasonCompletionsReached, ""
	})
}

// FailJob waits until a Job exists, and gives it the status of one that has used up its
// retries. The message is that of its condition Failed.
func (e *Env) FailJob(job *batchv1.Job, message string) {
	e.t.Helper()
	e.endJob(job, batchv1.JobFailureTarget, batchv1.JobFailed, func() (string, string) {
		job.Status.Failed++
		return batchv1.JobReasonBackoffLimitExceeded, message
	})
}

// endJob adds a Job's last condition, and the one that announces it. count sets the rest.
func (e *Env) endJob(job *batchv1.Job, announcement, last batchv1.JobConditionType, count func() (reason, message string)) {
	e.t.Helper()
	e.waitForChanges()
	e.WaitFor(job, nil)
	for _, c := range job.Status.Conditions {
		if c.Status == corev1.ConditionTrue && (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed) {
			e.t.Fatalf("ctrltest: the Job %s has ended already: it is %s", job.Name, c.Type)
		}
	}
	if ptr.Deref(job.Spec.Suspend, false) {
		e.t.Fatalf("ctrltest: the Job %s is suspended, so a cluster would not run it", job.Name)
	}
	end := func(ctx context.Context, types ...batchv1.JobConditionType) error {
		return e.tryUpdate(ctx, job, true, func() {
			job.Status.StartTime = cmp.Or(job.Status.StartTime, ptr.To(metav1.Now()))
			job.Status.Active, job.Status.Ready, job.Status.Terminating = 0, nil, nil
			reason, message := count()
			for _, conditionType := range types {
				setJobCondition(job, conditionType, reason, message)
			}
		})
	}
	ctx, cancel := e.context()
	defer cancel()
	err := end(ctx, announcement, last)
	if apierrors.IsInvalid(err) && end(ctx, last) == nil {
		return // a server before 1.31 refuses the announcement of a success
	}
	e.check(err, "ending the Job "+job.Name)
}

func setJobCondition(job *batchv1.Job, conditionType batchv1.JobConditionType, reason, message string) {
	others := slices.DeleteFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool { return c.Type == conditionType })
	job.Status.Conditions = append(others, batchv1.JobCondition{
		Type: conditionType, Status: corev1.ConditionTrue, Reason: reason, Message: message,
		LastProbeTime: metav1.Now(), LastTransitionTime: metav1.Now(),
	})
}

// indexes returns the first n as a Job's status writes them.
func indexes(n int32) string {
	switch n {
	case 0:
		return ""
	case 1:
		return "0"
	default:
		return fmt.Sprintf("0-%d", n-1)
	}
}
