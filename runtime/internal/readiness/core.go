package readiness

import (
	"cmp"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// schedulingGrace is how long a new Pod may be unschedulable before it counts as Failed.
const schedulingGrace = 15 * time.Second

type podStatus struct {
	Phase      string `json:"phase"`
	Containers []struct {
		Name  string `json:"name"`
		State struct {
			Waiting struct {
				Reason string `json:"reason"`
			} `json:"waiting"`
		} `json:"state"`
	} `json:"containerStatuses"`
}

// pod counts a Pod that has ended as Current, however it ended.
func pod(o *object, _ struct{}, status podStatus) Verdict {
	switch status.Phase {
	case "Succeeded", "Failed":
		return current
	case "Running":
		return runningPod(o, status)
	case "Pending":
		return pendingPod(o)
	case "":
		return inProgress("it has no phase yet")
	default:
		return Verdict{State: Unknown, Why: "its phase is " + status.Phase}
	}
}

func runningPod(o *object, status podStatus) Verdict {
	if _, ready := o.find("Ready", metav1.ConditionTrue); ready {
		return current
	}
	for _, container := range status.Containers {
		if container.State.Waiting.Reason == "CrashLoopBackOff" {
			return Verdict{State: Failed, Why: fmt.Sprintf("container %s is in CrashLoopBackOff", container.Name)}
		}
	}
	return inProgress("it runs, and is not ready")
}

func pendingPod(o *object) Verdict {
	c, _ := o.find("PodScheduled", metav1.ConditionFalse)
	if c.Reason != "Unschedulable" {
		return inProgress("it is pending")
	}
	if time.Since(o.meta.GetCreationTimestamp().Time) >= schedulingGrace {
		return c.verdict(Failed)
	}
	verdict := c.verdict(InProgress)
	verdict.Expires = true
	return verdict
}

type claimStatus struct {
	Phase string `json:"phase"`
}

func claim(_ *object, _ struct{}, status claimStatus) Verdict {
	return require(status.Phase == "Bound", "it is "+cmp.Or(status.Phase, "new")+", not Bound")
}

type serviceSpec struct {
	Type      string `json:"type"`
	ClusterIP string `json:"clusterIP"`
}

// service does not wait for a load balancer's address.
func service(_ *object, spec serviceSpec, _ struct{}) Verdict {
	return require(spec.Type != "LoadBalancer" || spec.ClusterIP != "", "it has no cluster IP yet")
}

// definition judges a CustomResourceDefinition.
func definition(o *object) Verdict {
	for _, c := range o.Conditions {
		switch {
		case c.is("Established", metav1.ConditionTrue):
			return current
		case c.is("Established", metav1.ConditionFalse) && c.Reason != "Installing", c.is("NamesAccepted", metav1.ConditionFalse):
			return c.verdict(Failed)
		}
	}
	return inProgress("it is not established yet")
}
