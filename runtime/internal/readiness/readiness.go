// Package readiness tells from an object's status whether it has reached the state that its
// spec asks for. Its verdicts are those of kstatus, by which Flux and Helm wait, and a test
// holds them equal. Importing kstatus would add its module to every project.
package readiness

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"
)

// State has the names that kstatus uses.
type State string

// The states of an object. Only a Current one is ready.
const (
	Current     State = "Current"
	InProgress  State = "InProgress"
	Failed      State = "Failed"
	Terminating State = "Terminating"
	// Unknown is for a status that cannot be understood.
	Unknown State = "Unknown"
)

// Verdict is the state of an object.
type Verdict struct {
	State State
	// Why is empty if the object is Current.
	Why string
	// Expires is set if time alone will change the verdict.
	Expires bool
}

var current = Verdict{State: Current}

func inProgress(format string, args ...any) Verdict {
	return Verdict{State: InProgress, Why: fmt.Sprintf(format, args...)}
}

func unknown(err error) Verdict {
	return Verdict{State: Unknown, Why: "its status cannot be read: " + err.Error()}
}

// object is what the rules read of any kind.
type object struct {
	progress
	conditions
	meta metav1.Object
	// spec and status are JSON.
	spec, status []byte
}

// progress and conditions are the parts of a status that all kinds spell alike.
type progress struct {
	// ObservedGeneration is nil for an object that has no generation.
	ObservedGeneration *int64 `json:"observedGeneration"`
}

type conditions struct {
	Conditions []condition `json:"conditions"`
}

type condition struct {
	Type    string                 `json:"type"`
	Status  metav1.ConditionStatus `json:"status"`
	Reason  string                 `json:"reason"`
	Message string                 `json:"message"`
}

func (c condition) is(conditionType string, status metav1.ConditionStatus) bool {
	return c.Type == conditionType && c.Status == status
}

// verdict returns a state with the condition as its cause.
func (c condition) verdict(state State) Verdict {
	parts := slices.DeleteFunc([]string{c.Reason, c.Message}, func(part string) bool { return part == "" })
	return Verdict{State: state, Why: cmp.Or(strings.Join(parts, ": "), c.Type+" is "+string(c.Status))}
}

func (o *object) find(conditionType string, status metav1.ConditionStatus) (condition, bool) {
	i := slices.IndexFunc(o.Conditions, func(c condition) bool { return c.is(conditionType, status) })
	if i < 0 {
		return condition{}, false
	}
	return o.Conditions[i], true
}

// Of judges a whole object of a kind. status, unless it is nil, is the object's status as the
// server sent it. It counts in place of the value's, whose Go type may lack a field or add a zero.
func Of(kind schema.GroupKind, value metav1.Object, status []byte) Verdict {
	if value.GetDeletionTimestamp() != nil {
		return Verdict{State: Terminating, Why: "it is being deleted"}
	}
	o, err := read(value, status)
	if err == nil && value.GetGeneration() != 0 {
		err = decode(o.status, &o.progress)
	}
	if err != nil {
		return unknown(err)
	}
	if o.ObservedGeneration != nil && *o.ObservedGeneration != value.GetGeneration() {
		return inProgress("its controller has not seen generation %d yet", value.GetGeneration())
	}
	if err := decode(o.status, &o.conditions); err != nil {
		return unknown(err)
	}
	for _, c := range o.Conditions {
		switch {
		case c.is("Reconciling", metav1.ConditionTrue):
			return c.verdict(InProgress)
		case c.is("Stalled", metav1.ConditionTrue):
			return c.verdict(Failed)
		}
	}
	return ruleOf(kind)(o)
}

func read(value metav1.Object, status []byte) (*object, error) {
	encoded, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	var parts struct {
		Spec   json.RawMessage `json:"spec"`
		Status json.RawMessage `json:"status"`
	}
	if err := kjson.Unmarshal(encoded, &parts); err != nil {
		return nil, err
	}
	o := &object{meta: value, spec: parts.Spec, status: parts.Status}
	if status != nil {
		o.status = status
	}
	return o, nil
}

// decode leaves into as it is if there is no data.
func decode[T any](data []byte, into *T) error {
	if len(data) == 0 {
		return nil
	}
	return kjson.Unmarshal(data, into)
}

// rule judges an object of which the conventions for all kinds say nothing.
type rule func(*object) Verdict

func ruleOf(kind schema.GroupKind) rule {
	switch kind.String() {
	case "Deployment.apps":
		return withFields(deployment)
	case "StatefulSet.apps":
		return withFields(statefulSet)
	case "DaemonSet.apps":
		return withFields(daemonSet)
	case "ReplicaSet.apps":
		return withFields(replicaSet)
	case "Job.batch":
		return withFields(job)
	case "Pod":
		return withFields(pod)
	case "PersistentVolumeClaim":
		return withFields(claim)
	case "Service":
		return withFields(service)
	case "CustomResourceDefinition.apiextensions.k8s.io":
		return definition
	case "ConfigMap", "Secret", "CronJob.batch", "PodDisruptionBudget.policy":
		return func(*object) Verdict { return current }
	default:
		return byReadyCondition
	}
}

// withFields decodes the fields that a rule reads. The types of k8s.io/api would have them
// too, but every manager would then link those groups.
func withFields[Spec, Status any](judge func(*object, Spec, Status) Verdict) rule {
	return func(o *object) Verdict {
		var spec Spec
		var status Status
		if err := cmp.Or(decode(o.spec, &spec), decode(o.status, &status)); err != nil {
			return unknown(err)
		}
		return judge(o, spec, status)
	}
}

func byReadyCondition(o *object) Verdict {
	for _, c := range o.Conditions {
		switch {
		case c.is("Ready", metav1.ConditionTrue):
			return current
		case c.is("Ready", metav1.ConditionFalse), c.is("Ready", metav1.ConditionUnknown):
			return c.verdict(InProgress)
		}
	}
	return current
}
