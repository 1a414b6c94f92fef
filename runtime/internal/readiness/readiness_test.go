package readiness

import (
	"encoding/json"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"
)

// choices holds the values that each path may have. The first is drawn most often, and
// together those make a Current object. nil leaves the field out.
type choices map[string][]any

type tree = map[string]any

func cond(conditionType, status, reason string) any {
	return tree{"type": conditionType, "status": status, "reason": reason}
}

// sample describes the random objects of a kind, and the states that they must reach.
type sample struct {
	fields choices
	// usual are the conditions of a Current object, and others may be there too.
	usual, others []any
	states        []State
}

func samples() map[string]sample {
	count := []any{int64(2), nil, int64(0), int64(1), int64(3)}
	counts := func(extra choices, names ...string) choices {
		for _, name := range names {
			extra["status."+name] = count
		}
		return extra
	}
	waiting := func(reason string) any {
		return []any{tree{"name": "a"}, tree{"name": "b", "state": tree{"waiting": tree{"reason": reason}}}}
	}
	return map[string]sample{
		"Deployment.apps": {
			fields: counts(choices{"spec.replicas": count, "spec.progressDeadlineSeconds": {int64(600), nil, int64(math.MaxInt32)}},
				"replicas", "updatedReplicas", "readyReplicas", "availableReplicas"),
			usual: []any{cond("Progressing", "True", "NewReplicaSetAvailable"), cond("Available", "True", "")},
			others: []any{
				cond("Progressing", "False", "ProgressDeadlineExceeded"), cond("Progressing", "True", "ReplicaSetUpdated"),
				cond("Progressing", "False", "NewReplicaSetAvailable"), cond("Available", "False", ""),
			},
		},
		"StatefulSet.apps": {fields: counts(choices{
			"spec.replicas":                               count,
			"spec.updateStrategy.type":                    {"RollingUpdate", nil, "OnDelete"},
			"spec.updateStrategy.rollingUpdate.partition": {nil, int64(0), int64(1), int64(3)},
			"status.currentRevision":                      {"a", nil, "b"},
			"status.updateRevision":                       {"a", nil, "b"},
		}, "replicas", "currentReplicas", "updatedReplicas", "readyReplicas")},
		"DaemonSet.apps": {fields: counts(choices{},
			"desiredNumberScheduled", "currentNumberScheduled", "updatedNumberScheduled", "numberAvailable", "numberReady")},
		"ReplicaSet.apps": {
			fields: counts(choices{"spec.replicas": count}, "replicas", "fullyLabeledReplicas", "readyReplicas", "availableReplicas"),
			others: []any{cond("ReplicaFailure", "True", ""), cond("ReplicaFailure", "False", "")},
		},
		"Job.batch": {
			fields: counts(choices{"status.startTime": {"2020-01-01T00:00:00Z", nil}}, "active", "failed", "succeeded"),
			others: []any{cond("Complete", "True", ""), cond("Complete", "False", ""), cond("Failed", "True", ""), cond("Failed", "False", "")},
		},
		"Pod": {
			fields: choices{
				"metadata.creationTimestamp": {"2020-01-01T00:00:00Z", time.Now().Add(time.Hour).UTC().Format(time.RFC3339)},
				"status.phase":               {"Running", nil, "Pending", "Pending", "Succeeded", "Failed", "Unknown"},
				"status.containerStatuses":   {nil, waiting("CrashLoopBackOff"), waiting("ErrImagePull")},
			},
			usual:  []any{cond("Ready", "True", "")},
			others: []any{cond("PodScheduled", "False", "Unschedulable"), cond("PodScheduled", "False", "SchedulingGated")},
			states: []State{Unknown},
		},
		"PersistentVolumeClaim": {fields: choices{"status.phase": {"Bound", nil, "Pending", "Lost"}}},
		"Service":               {fields: choices{"spec.type": {"LoadBalancer", nil, "NodePort"}, "spec.clusterIP": {"10.0.0.1", nil}}},
		"CustomResourceDefinition.apiextensions.k8s.io": {
			usual: []any{cond("Established", "True", ""), cond("NamesAccepted", "True", "")},
			others: []any{
				cond("Established", "False", "Installing"), cond("Established", "False", "NotAccepted"), cond("NamesAccepted", "False", ""),
			},
		},
		"ConfigMap":                  {},
		"Secret":                     {},
		"CronJob.batch":              {},
		"PodDisruptionBudget.policy": {},
		"Node":                       {},
		"Ingress.networking.k8s.io":  {},
		// It only shares its name with a built-in kind.
		"Deployment.example.com": {fields: choices{"spec.replicas": {"many"}, "status.replicas": count}},
		"Widget.example.com": {
			fields: choices{"status.observedGeneration": {int64(2), nil, int64(-1), int64(0), "2"}},
			others: []any{"text", tree{"type": "Ready", "status": true}, tree{"type": "Ready"}, tree{"Type": "Stalled", "Status": "True"}},
			states: []State{Unknown},
		},
	}
}

func (s sample) draw(t *testing.T, random *rand.Rand, kind schema.GroupKind) *unstructured.Unstructured {
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(kind.WithVersion("v1"))
	fields := choices{
		"metadata.generation":       {int64(2), nil},
		"status.observedGeneration": {int64(2), nil, int64(1), int64(3)},
	}
	maps.Copy(fields, s.fields)
	// Some objects are near to a Current one, where one field decides, and some are far.
	rarely := 2 + random.IntN(6)
	for _, path := range slices.Sorted(maps.Keys(fields)) {
		value := fields[path][0]
		if random.IntN(rarely) == 0 {
			value = fields[path][random.IntN(len(fields[path]))]
		}
		if value == nil {
			continue
		}
		if err := unstructured.SetNestedField(obj.Object, value, strings.Split(path, ".")...); err != nil {
			t.Fatal(err)
		}
	}
	conditions := slices.DeleteFunc(slices.Clone(s.usual), func(any) bool { return random.IntN(rarely) == 0 })
	others := slices.Concat(s.others, s.others, []any{
		cond("Ready", "True", ""), cond("Ready", "False", ""), cond("Ready", "Unknown", ""), cond("Ready", "Maybe", ""),
		cond("Reconciling", "True", ""), cond("Reconciling", "False", ""), cond("Stalled", "True", ""), cond("Stalled", "False", ""),
	})
	for range random.IntN(3) {
		conditions = slices.Insert(conditions, random.IntN(len(conditions)+1), others[random.IntN(len(others))])
	}
	if len(conditions) > 0 {
		if err := unstructured.SetNestedSlice(obj.Object, conditions, "status", "conditions"); err != nil {
			t.Fatal(err)
		}
	}
	if random.IntN(50) == 0 {
		obj.SetDeletionTimestamp(&metav1.Time{Time: time.Unix(1e9, 0)})
	}
	return obj
}

func TestVerdictsEqualThoseOfKstatus(t *testing.T) {
	for name, s := range samples() {
		t.Run(name, func(t *testing.T) {
			kind, random := schema.ParseGroupKind(name), rand.New(rand.NewPCG(1, 2))
			seen := map[State]bool{}
			for range 4000 {
				obj := s.draw(t, random, kind)
				want := Unknown
				if result, err := kstatus.Compute(obj); err == nil {
					want = State(result.Status)
				}
				got := Of(kind, obj, nil)
				if got.State != want || (got.Why == "") != (want == Current) {
					text, _ := json.Marshal(obj)
					t.Fatalf("got %+v, and kstatus says %s of\n%s", got, want, text)
				}
				seen[want] = true
			}
			for _, state := range append([]State{Current, InProgress, Failed, Terminating}, s.states...) {
				if !seen[state] {
					t.Errorf("no object was %s", state)
				}
			}
		})
	}
}

func TestVerdictSaysWhy(t *testing.T) {
	set := &appsv1.StatefulSet{
		ObjectMeta: metav1.ObjectMeta{Generation: 2},
		Spec:       appsv1.StatefulSetSpec{Replicas: new(int32(3))},
		Status:     appsv1.StatefulSetStatus{Replicas: 3, ReadyReplicas: 1},
	}
	for status, want := range map[string]string{
		"":                         "1 of 3 replicas are ready",
		"null":                     "0 of 3 replicas are created",
		`{"observedGeneration":1}`: "its controller has not seen generation 2 yet",
		`{"conditions":[{"type":"Stalled","status":"True","reason":"NoDisk","message":"it is full"}]}`: "NoDisk: it is full",
		`{"conditions":[{"type":"Reconciling","status":"True"}]}`:                                      "Reconciling is True",
	} {
		var sent []byte
		if status != "" {
			sent = []byte(status)
		}
		if got := Of(schema.GroupKind{Group: "apps", Kind: "StatefulSet"}, set, sent); got.Why != want {
			t.Errorf("with the status %s, got %q, want %q", status, got.Why, want)
		}
	}
}
