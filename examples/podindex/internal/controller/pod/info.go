package pod

import (
	"fmt"
	"strconv"

	corev1 "k8s.io/api/core/v1"
)

// WeightAnnotation holds how much a Pod counts on its node. The default is 1.
const WeightAnnotation = "podindex.example.com/weight"

// Info is all that is kept of a Pod.
type Info struct {
	Namespace, Name string
	Node, IP        string
	Weight          int32
	Pending         bool
}

// Project runs on each Pod as it arrives, so whole Pods never pile up. If it fails, the runtime reports the Pod by name.
func Project(pod *corev1.Pod) (*Info, error) {
	info := &Info{
		Namespace: pod.Namespace, Name: pod.Name, Node: pod.Spec.NodeName, IP: pod.Status.PodIP,
		Weight: 1, Pending: pod.Status.Phase == corev1.PodPending,
	}
	if text, ok := pod.Annotations[WeightAnnotation]; ok {
		weight, err := strconv.ParseInt(text, 10, 32)
		if err != nil {
			return nil, fmt.Errorf("annotation %s: %w", WeightAnnotation, err)
		}
		info.Weight = int32(weight)
	}
	return info, nil
}

func nodeOf(pod *Info) []string {
	if pod.Node == "" {
		return nil
	}
	return []string{pod.Node}
}
