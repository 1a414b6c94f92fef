package readiness

import (
	"math"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

type workloadSpec struct {
	Replicas                *int64 `json:"replicas"`
	ProgressDeadlineSeconds *int64 `json:"progressDeadlineSeconds"`
	UpdateStrategy          struct {
		Type          string `json:"type"`
		RollingUpdate struct {
			Partition *int64 `json:"partition"`
		} `json:"rollingUpdate"`
	} `json:"updateStrategy"`
}

func (s workloadSpec) wanted() int64 { return ptr.Deref(s.Replicas, 1) }

type workloadStatus struct {
	Replicas        int64  `json:"replicas"`
	Current         int64  `json:"currentReplicas"`
	Updated         int64  `json:"updatedReplicas"`
	Ready           int64  `json:"readyReplicas"`
	Available       int64  `json:"availableReplicas"`
	Labeled         int64  `json:"fullyLabeledReplicas"`
	CurrentRevision string `json:"currentRevision"`
	UpdateRevision  string `json:"updateRevision"`
}

// atLeast is Current if enough replicas are as the word says.
func atLeast(wanted, actual int64, word string) Verdict {
	if actual < wanted {
		return inProgress("%d of %d replicas are %s", actual, wanted, word)
	}
	return current
}

func atMost(wanted, actual int64) Verdict {
	if actual > wanted {
		return inProgress("%d of %d replicas have yet to stop", actual-wanted, actual)
	}
	return current
}

func require(holds bool, otherwise string) Verdict {
	if !holds {
		return Verdict{State: InProgress, Why: otherwise}
	}
	return current
}

// all returns the first verdict that is not Current.
func all(verdicts ...Verdict) Verdict {
	for _, verdict := range verdicts {
		if verdict.State != Current {
			return verdict
		}
	}
	return current
}

func deployment(o *object, spec workloadSpec, status workloadStatus) Verdict {
	for _, c := range o.Conditions {
		if c.Type == "Progressing" && c.Reason == "ProgressDeadlineExceeded" {
			return c.verdict(Failed)
		}
	}
	// With no deadline, the Deployment controller keeps no Progressing condition.
	noDeadline := ptr.Deref(spec.ProgressDeadlineSeconds, math.MaxInt32) == math.MaxInt32
	complete := slices.ContainsFunc(o.Conditions, func(c condition) bool {
		return c.is("Progressing", metav1.ConditionTrue) && c.Reason == "NewReplicaSetAvailable"
	})
	_, available := o.find("Available", metav1.ConditionTrue)
	return all(
		atLeast(spec.wanted(), status.Replicas, "created"),
		atLeast(spec.wanted(), status.Updated, "updated"),
		atMost(spec.wanted(), status.Replicas),
		atLeast(status.Updated, status.Available, "available"),
		atLeast(spec.wanted(), status.Ready, "ready"),
		require(noDeadline || complete, "the condition Progressing does not say NewReplicaSetAvailable"),
		require(available, "the condition Available is not True"),
	)
}

func statefulSet(_ *object, spec workloadSpec, status workloadStatus) Verdict {
	if spec.UpdateStrategy.Type == "OnDelete" {
		return current // its rollout waits for somebody to delete the Pods
	}
	running := all(
		atLeast(spec.wanted(), status.Replicas, "created"),
		atLeast(spec.wanted(), status.Ready, "ready"),
		atMost(spec.wanted(), status.Replicas),
	)
	if partition := spec.UpdateStrategy.RollingUpdate.Partition; partition != nil {
		return all(running, atLeast(spec.wanted()-*partition, status.Updated, "updated"))
	}
	return all(
		running,
		atLeast(spec.wanted(), status.Current, "at the current revision"),
		require(status.CurrentRevision == status.UpdateRevision, "revision "+status.UpdateRevision+" is not rolled out yet"),
	)
}

func replicaSet(o *object, spec workloadSpec, status workloadStatus) Verdict {
	if c, found := o.find("ReplicaFailure", metav1.ConditionTrue); found {
		return c.verdict(InProgress)
	}
	return all(
		atLeast(spec.wanted(), status.Labeled, "created and labelled"),
		atLeast(spec.wanted(), status.Available, "available"),
		atLeast(spec.wanted(), status.Ready, "ready"),
		atMost(spec.wanted(), status.Replicas),
	)
}

type daemonSetStatus struct {
	Desired   *int64 `json:"desiredNumberScheduled"`
	Scheduled int64  `json:"currentNumberScheduled"`
	Updated   int64  `json:"updatedNumberScheduled"`
	Available int64  `json:"numberAvailable"`
	Ready     int64  `json:"numberReady"`
}

func daemonSet(o *object, _ struct{}, status daemonSetStatus) Verdict {
	// Until its controller has counted the nodes, it would seem to need no Pod.
	if o.ObservedGeneration == nil || status.Desired == nil {
		return inProgress("its controller has not seen it yet")
	}
	return all(
		atLeast(*status.Desired, status.Scheduled, "scheduled"),
		atLeast(*status.Desired, status.Updated, "updated"),
		atLeast(*status.Desired, status.Available, "available"),
		atLeast(*status.Desired, status.Ready, "ready"),
	)
}

type jobStatus struct {
	StartTime string `json:"startTime"`
}

// job counts a Job that runs as Current.
func job(o *object, _ struct{}, status jobStatus) Verdict {
	for _, c := range o.Conditions {
		switch {
		case c.is("Complete", metav1.ConditionTrue):
			return current
		case c.is("Failed", metav1.ConditionTrue):
			return c.verdict(Failed)
		}
	}
	return require(status.StartTime != "", "it has not started")
}
