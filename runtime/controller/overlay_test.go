package controller_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/ctrlgen/ctrlgen/runtime/controller"
)

func podOf(t *testing.T, text string) (pod corev1.PodTemplateSpec) {
	t.Helper()
	if err := yaml.UnmarshalStrict([]byte(text), &pod); err != nil {
		t.Fatal(err)
	}
	return pod
}

const theirPod = `
metadata: {labels: {team: a}}
spec:
  tolerations: [{key: theirs}]
  volumes: [{name: tmp, configMap: {name: c}}]
  containers:
  - {name: proxy, image: proxy}
  - name: db
    env: [{name: NEW, value: x}, {name: CPU, value: "2"}]
    ports: [{containerPort: 5432, protocol: UDP}, {containerPort: 5432, protocol: TCP, name: sql}]
    readinessProbe: {exec: {command: [ok]}}
    resources: {limits: {memory: 1Gi}}
`

func TestOverlayPodTemplate(t *testing.T) {
	for name, c := range map[string]struct{ ours, theirs, want string }{
		"containers merge by name, ours first": {
			`spec: {containers: [{name: db, image: db, args: [a, b], resources: {limits: {cpu: 1}}}, {name: log, image: log}]}`,
			`spec: {containers: [{name: new, image: new}, {name: log, image: log2}, {name: db, args: [c], resources: {limits: {memory: 1Gi}}}]}`,
			`spec: {containers: [{name: db, image: db, args: [c], resources: {limits: {cpu: 1, memory: 1Gi}}}, {name: log, image: log2}, {name: new, image: new}]}`,
		},
		"what is not set removes nothing": {
			`{metadata: {labels: {a: b}}, spec: {hostname: h, containers: [{name: db}], initContainers: [{name: i, image: i}]}}`,
			`{metadata: {labels: {c: ""}}, spec: {containers: [], initContainers: [{name: i}]}}`,
			`{metadata: {labels: {a: b, c: ""}}, spec: {hostname: h, containers: [{name: db}], initContainers: [{name: i, image: i}]}}`,
		},
		"a pointer to zero wins": {
			`spec: {terminationGracePeriodSeconds: 9, enableServiceLinks: true, automountServiceAccountToken: false}`,
			`spec: {terminationGracePeriodSeconds: 0, enableServiceLinks: false}`,
			`spec: {terminationGracePeriodSeconds: 0, enableServiceLinks: false, automountServiceAccountToken: false}`,
		},
		"nothing gets two sources": {
			`spec: {volumes: [{name: v, emptyDir: {}}, {name: w, emptyDir: {}}], securityContext: {runAsUser: 1, seccompProfile: {type: Localhost, localhostProfile: p}},
  containers: [{name: db, env: [{name: A, value: a}, {name: B, value: b}], livenessProbe: {periodSeconds: 3, tcpSocket: {port: 1}}}]}`,
			`spec: {volumes: [{name: v, secret: {secretName: s}}], securityContext: {seccompProfile: {type: RuntimeDefault}},
  containers: [{name: db, env: [{name: A, valueFrom: {fieldRef: {fieldPath: f}}}], livenessProbe: {exec: {command: [ok]}}}]}`,
			`spec: {volumes: [{name: v, secret: {secretName: s}}, {name: w, emptyDir: {}}], securityContext: {runAsUser: 1, seccompProfile: {type: RuntimeDefault}},
  containers: [{name: db, env: [{name: A, valueFrom: {fieldRef: {fieldPath: f}}}, {name: B, value: b}], livenessProbe: {periodSeconds: 3, exec: {command: [ok]}}}]}`,
		},
		"a probe is tuned": {
			`spec: {containers: [{name: db, livenessProbe: {httpGet: {port: 1, path: /a}}, startupProbe: {tcpSocket: {port: 1}}}]}`,
			`spec: {containers: [{name: db, livenessProbe: {httpGet: {path: /b}}, startupProbe: {periodSeconds: 5}}]}`,
			`spec: {containers: [{name: db, livenessProbe: {httpGet: {port: 1, path: /b}}, startupProbe: {periodSeconds: 5, tcpSocket: {port: 1}}}]}`,
		},
		"ports go by number and protocol, and mounts by path": {
			`spec: {containers: [{name: db, ports: [{containerPort: 53, name: dns}], volumeMounts: [{name: a, mountPath: /a, subPath: s}]}]}`,
			`spec: {containers: [{name: db, ports: [{containerPort: 53, protocol: UDP}, {containerPort: 53, protocol: TCP, hostPort: 5}],
  volumeMounts: [{name: a, mountPath: /b}, {name: c, mountPath: /a}]}]}`,
			`spec: {containers: [{name: db, ports: [{containerPort: 53, name: dns, protocol: TCP, hostPort: 5}, {containerPort: 53, protocol: UDP}],
  volumeMounts: [{name: c, mountPath: /a}, {name: a, mountPath: /b}]}]}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			ours, theirs := podOf(t, c.ours), podOf(t, c.theirs)
			got, err := controller.OverlayPodTemplate(ours, &theirs)
			want := []corev1.PodTemplateSpec{podOf(t, c.want), podOf(t, c.ours), podOf(t, c.theirs)}
			if diff := cmp.Diff(want, []corev1.PodTemplateSpec{got, ours, theirs}); err != nil || diff != "" {
				t.Errorf("error %v; the result and the arguments, -want +got:\n%s", err, diff)
			}
		})
	}
}

func TestOverlayPodTemplateTakesOtherTypes(t *testing.T) {
	type container struct {
		Name  string `json:"name"`
		Image string `json:"image"`
	}
	type narrow struct {
		Spec struct {
			Containers []container `json:"containers"`
		} `json:"spec"`
	}
	var own narrow
	own.Spec.Containers = []container{{Name: "db"}, {Name: "new", Image: "new"}}
	raw := func(text string) runtime.RawExtension { return runtime.RawExtension{Raw: []byte(text)} }
	ours := corev1ac.PodTemplateSpec().WithSpec(corev1ac.PodSpec().WithHostPID(false).
		WithContainers(corev1ac.Container().WithName("db").WithImage("db")).WithTolerations(corev1ac.Toleration().WithKey("ours")))
	for _, c := range []struct {
		theirs      any
		want, fault string
	}{
		{theirs: nil, want: `[{name: db, image: db}]`},
		{theirs: (*corev1.PodTemplateSpec)(nil), want: `[{name: db, image: db}]`},
		{theirs: raw(`{"spec":{"containers":[],"tolerations":[]}}`), want: `[{name: db, image: db}]`},
		{theirs: own, want: `[{name: db, image: db}, {name: new, image: new}]`},
		{theirs: raw(`{"spec":{"containers":[{"name":"db","image":null,"tty":false}]}}`), want: `[{name: db, image: db, tty: false}]`},
		{theirs: raw(`{"spec":{"containers":[{"name":"db"},{"image":"i"}]}}`), fault: ".spec.containers[1] has no name"},
		{theirs: raw(`{"spec":{"containers":[7]}}`), fault: ".spec.containers[0] has no name"},
		{theirs: raw(`{"spec":{"containers":{}}}`), fault: "spec.containers"},
		{theirs: own.Spec, fault: `unknown field "containers"`},
		{theirs: own.Spec.Containers, fault: "is no object"},
	} {
		got, err := controller.OverlayPodTemplate(ours, c.theirs)
		if c.fault != "" {
			if err == nil || !strings.Contains(err.Error(), c.fault) {
				t.Errorf("got the error %v, want %q", err, c.fault)
			}
			continue
		}
		want := asJSON(t, "spec: {hostPID: false, tolerations: [{key: ours}], containers: "+c.want+"}")
		if diff := cmp.Diff(want, asJSON(t, got)); err != nil || diff != "" {
			t.Errorf("%T: error %v, and -want +got:\n%s", c.theirs, err, diff)
		}
	}
}

func TestG7AnOverlayComesAndGoes(t *testing.T) {
	theirs := podOf(t, theirPod)
	onBothPaths(t, func(e *env) {
		create(e, widgets, "a", `{}`)
		p := keepObject(e.process(), statefulSetKind, controller.OwnsOptions[*appsv1.StatefulSet]{}, func(w *Widget) *appsv1.StatefulSet {
			set := typedStatefulSet(w)
			if w.Spec.Size > 0 {
				var err error
				set.Spec.Template, err = controller.OverlayPodTemplate(set.Spec.Template, theirs)
				if err != nil {
					e.Error(err)
				}
			}
			return set
		}).start()
		plain := get(e, statefulSetKind, "a").Spec.Template

		patch(e, widgets, "a", `{"spec":{"size":1}}`)
		p.settle()
		e.equal("condition", e.condition("a", "Ready"), "True Reconciled")
		pod := get(e, statefulSetKind, "a").Spec.Template.Spec
		e.equal("the images, ports and tolerations", []any{pod.Containers[0].Image, pod.Containers[1].Image, len(pod.Containers[0].Ports), len(pod.Tolerations)},
			[]any{"db:1", "proxy", 2, 1})

		patch(e, widgets, "a", `{"spec":{"size":0}}`)
		p.settle()
		e.equal("the template without the overlay", get(e, statefulSetKind, "a").Spec.Template, plain)
	})
}
