package controller_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ctrlgen/ctrlgen/internal/testcluster"
	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/controller"
)

// childCase is about the child "c" of the Widget "a".
type childCase struct {
	*env
	reference *metav1.OwnerReference
}

// childCases runs each case in a namespace of its own. None depends on how caches are filled.
func childCases(t *testing.T, cases map[string]func(childCase)) {
	t.Parallel()
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t, testcluster.Shared(t, testcluster.List))
			owner := create(e, widgets, "a", `{}`)
			test(childCase{e, metav1.NewControllerRef(owner, owner.GroupVersionKind())})
		})
	}
}

// createAsOld makes the child as the manager "old".
func createAsOld[K cache.Object](c childCase, kind cache.Kind[K], content string) {
	c.Helper()
	child := &unstructured.Unstructured{}
	c.must(json.Unmarshal([]byte(content), &child.Object))
	child.SetGroupVersionKind(schema.GroupVersionKind{Group: kind.Group, Version: kind.Version, Kind: kind.Kind})
	child.SetName("c")
	if c.reference != nil {
		child.SetOwnerReferences([]metav1.OwnerReference{*c.reference})
	}
	c.must(second(resourceOf(c.env, kind).Create(c.Context(), child, metav1.CreateOptions{FieldManager: "old"})))
}

// applyOnce runs a manager that applies the child, and returns the error of its last Apply.
// The markers are "takeOver", "byLabel" or the name of a manager to take over from.
func applyOnce[K cache.Object](c childCase, kind cache.Kind[K], content string, markers ...string) error {
	c.Helper()
	var opts controller.OwnsOptions[K]
	for _, marker := range markers {
		switch marker {
		case "takeOver":
			opts.TakeOver = true
		case "byLabel":
			opts.ByLabel = true
		default:
			opts.TakeOverFrom = append(opts.TakeOverFrom, marker)
		}
	}
	desired := literal{"metadata": map[string]any{"name": "c"}}
	c.must(json.Unmarshal([]byte(content), &desired))
	p := c.process()
	var children *controller.Children[K, K, literal]
	widget := p.widgets(widgetSpec{Options: noRetry, Reconcile: func(ctx context.Context, w *Widget) (ctrl.Result, error) {
		return ctrl.Done(), second(children.Apply(ctx, w, desired))
	}})
	children = controller.Owns[literal](widget.Handle, cache.Whole(kind, cache.Options{}), opts)
	p.start().stop()
	return p.outcomes.all()[p.outcomes.len()-1].Err
}

// warnings returns the log's lines about fields that are not taken over.
func (e *env) warnings() []string {
	return slices.DeleteFunc(e.logs.all(), func(line string) bool { return !strings.Contains(line, "Warning: Apply cannot") })
}

func deploymentOf(containers string) string {
	return `{"spec":{"selector":{"matchLabels":{"a":"b"}},"template":{"metadata":{"labels":{"a":"b"}},"spec":{"containers":[` + containers + `]}}}}`
}

func TestG7ATakeoverKeepsWhatOthersHold(t *testing.T) {
	const main = `{"name":"main","image":"i"}`
	childCases(t, map[string]func(childCase){
		"a field in an item": func(c childCase) {
			createAsOld(c, deployments, deploymentOf(main+`,{"name":"side","image":"i"},{"name":"drop","image":"i"}`))
			editAs(c.env, "hand", deployments, "c", `{"op":"add","path":"`+podSpec+`/containers/1/env","value":[{"name":"THEIRS"}]}`)
			side := get(c.env, deployments, "c").Spec.Template.Spec.Containers[1]
			c.must(applyOnce(c, deployments, deploymentOf(main), "takeOver"))
			containers := get(c.env, deployments, "c").Spec.Template.Spec.Containers
			c.equal("containers", len(containers), 2)
			c.equal("the shared one stays whole", slices.ContainsFunc(containers, func(got corev1.Container) bool { return got.String() == side.String() }), true)
			c.equal("it is warned of", c.logged("Warning", `"old"`, `containers[name=\"side\"]`), true)
			c.equal("it is logged as removed", c.logged("Took over", "side"), false)
			c.equal("the other is", c.logged("Took over", `containers[name=\"drop\"]`), true)

			c.proxy.Reset()
			c.must(applyOnce(c, deployments, deploymentOf(main), "takeOver"))
			c.equal("writes after a restart", c.proxy.Count(objectWrite), 0)
			c.equal("warnings of two runs", len(c.warnings()), 2)

			at := slices.IndexFunc(containers, func(got corev1.Container) bool { return got.Name == "side" })
			editAs(c.env, "hand", deployments, "c", fmt.Sprintf(`{"op":"remove","path":"%s/containers/%d/env"}`, podSpec, at))
			c.must(applyOnce(c, deployments, deploymentOf(main), "takeOver"))
			c.equal("containers once nobody shares it", len(get(c.env, deployments, "c").Spec.Template.Spec.Containers), 1)
		},
		"a key in a map without a schema": func(c childCase) {
			kind := cache.Kind[*Widget]{Group: testGroup, Version: "v1", Kind: "Schemaless", Resource: "schemalesses", Namespaced: true}
			c.must(c.cluster.ApplyCRDs(c.Context(), crdOf(kind)))
			createAsOld(c, kind, `{"spec":{"size":1,"data":{"old":"1"}}}`)
			editAs(c.env, "hand", kind, "c", `{"op":"add","path":"/spec/data/theirs","value":"x"}`)
			c.must(applyOnce(c, kind, `{"spec":{"size":1}}`, "takeOver"))
			c.equal("data", fmt.Sprint(get(c.env, kind, "c").Spec.Data), "map[old:1 theirs:x]")
			c.equal("it is warned of", c.logged("Warning", ".spec.data"), true)
			c.must(applyOnce(c, kind, `{"spec":{"size":1}}`, "takeOver", "hand"))
			c.equal("keys once both are taken", len(get(c.env, kind, "c").Spec.Data), 0)
		},
		"a port that differs only in its protocol": func(c childCase) {
			createAsOld(c, services, `{"spec":{"ports":[{"name":"t","port":53},{"name":"u","port":53,"protocol":"UDP"}]}}`)
			editAs(c.env, "hand", services, "c", `{"op":"add","path":"/spec/ports/1/appProtocol","value":"dns"}`)
			c.must(applyOnce(c, services, `{"spec":{"ports":[{"name":"t","port":53}]}}`, "takeOver"))
			c.equal("ports", len(get(c.env, services, "c").Spec.Ports), 2)
		},
	})
}

func TestG7ATakeoverAcrossVersions(t *testing.T) {
	const kind, resource = "HorizontalPodAutoscaler", "horizontalpodautoscalers"
	const target = `"maxReplicas":3,"scaleTargetRef":{"apiVersion":"apps/v1","kind":"Deployment","name":"x"}`
	v1 := cache.Kind[*autoscalingv1.HorizontalPodAutoscaler]{Group: "autoscaling", Version: "v1", Kind: kind, Resource: resource, Namespaced: true}
	v2 := cache.Kind[*autoscalingv2.HorizontalPodAutoscaler]{Group: "autoscaling", Version: "v2", Kind: kind, Resource: resource, Namespaced: true}
	childCases(t, map[string]func(childCase){
		"theirs is another": func(c childCase) {
			createAsOld(c, v1, `{"spec":{`+target+`,"minReplicas":2,"targetCPUUtilizationPercentage":33}}`)
			c.must(applyOnce(c, v2, `{"spec":{`+target+`}}`, "takeOver"))
			spec := get(c.env, v1, "c").Spec
			c.equal("a field of both versions", *spec.MinReplicas, int32(1))
			c.equal("a field of the old one", *spec.TargetCPUUtilizationPercentage, int32(33))
			c.equal("only the first is logged as removed", c.logged("Took over", `"removed"=[".spec.minReplicas"]`), true)
			c.equal("the second is warned of", c.logged("Warning", ".spec.targetCPUUtilizationPercentage"), true)
		},
		"ours is another": func(c childCase) {
			c.must(applyOnce(c, v1, `{"spec":{`+target+`}}`))
			editAs(c.env, "hand", v2, "c", `{"op":"add","path":"/spec/behavior","value":{"scaleDown":{"selectPolicy":"Min"}}}`)
			c.must(applyOnce(c, v2, `{"spec":{`+target+`}}`, "hand"))
			c.equal("the removal is logged", c.logged("Took over", ".spec.behavior"), true)
			behavior := get(c.env, v2, "c").Spec.Behavior
			c.equal("it happened", behavior == nil || *behavior.ScaleDown.SelectPolicy != "Min", true)
		},
	})
}

func TestG7WarnsOfAnEarlierWriter(t *testing.T) {
	const old, desired = `{"data":{"keep":"1","drop":"1"}}`, `{"data":{"keep":"1"}}`
	// Each run warns, and its advice works.
	check := func(c childCase, desired string, markers ...string) {
		c.Helper()
		for run := 1; run <= 2; run++ {
			c.must(applyOnce(c, configMaps, desired, markers...))
			c.equal("warnings", len(c.warnings()), run)
			c.equal("the advice in "+c.warnings()[run-1], strings.Contains(c.warnings()[run-1], "add takeOverFrom=old to"), true)
		}
		c.must(applyOnce(c, configMaps, desired, append(markers, "old")...))
		c.equal("keys", len(get(c.env, configMaps, "c").Data), 1)
		c.equal("warnings after opting in", len(c.warnings()), 2)
	}
	childCases(t, map[string]func(childCase){
		"whose reference differs": func(c childCase) {
			c.reference.BlockOwnerDeletion = nil
			createAsOld(c, configMaps, old)
			check(c, desired)
		},
		"whose values differ too": func(c childCase) {
			c.reference.BlockOwnerDeletion = nil
			createAsOld(c, configMaps, old)
			check(c, `{"data":{"keep":"2"}}`)
		},
		"of a child that was adopted by a patch": func(c childCase) {
			createAsOld(childCase{env: c.env}, configMaps, old)
			reference, err := json.Marshal(c.reference)
			c.must(err)
			editAs(c.env, "kubectl-patch", configMaps, "c", `{"op":"add","path":"/metadata/ownerReferences","value":[`+string(reference)+`]}`)
			check(c, desired)
		},
		"of a child by label": func(c childCase) {
			createAsOld(childCase{env: c.env}, configMaps, old)
			editAs(c.env, "kubectl-annotate", configMaps, "c",
				`{"op":"add","path":"/metadata/annotations","value":{"ctrlgen.dev/owner":"widgets.`+testGroup+`/`+c.ns+`/a"}}`)
			check(c, desired, "byLabel")
		},
		"who shares a value": func(c childCase) {
			c.reference.BlockOwnerDeletion = nil
			createAsOld(c, deployments, deploymentOf(`{"name":"main","image":"i"}`))
			for range 2 {
				c.must(applyOnce(c, deployments, deploymentOf(`{"name":"main","image":"j"}`)))
			}
			c.equal("warnings", len(c.warnings()), 2)
		},
		"but not of a neighbour": func(c childCase) {
			desired := deploymentOf(`{"name":"main","image":"i","env":[{"name":"A","value":"1"}]}`)
			desired = strings.Replace(desired, `{"spec":{`, `{"spec":{"minReadySeconds":5,`, 1)
			c.must(applyOnce(c, deployments, strings.Replace(desired, `"minReadySeconds":5,`, "", 1)))
			patch(c.env, deployments, "c", `{"spec":{"replicas":3}}`, "scale")
			editAs(c.env, "kube-controller-manager", deployments, "c", `{"op":"add","path":"/spec/minReadySeconds","value":5}`)
			editAs(c.env, "kubectl-rollout", deployments, "c", `{"op":"add","path":"/spec/template/metadata/annotations","value":{"at":"now"}}`)
			editAs(c.env, "hand", deployments, "c", `{"op":"remove","path":"`+podSpec+`/containers/0/env"}`)
			editAs(c.env, "hand", deployments, "c",
				`{"op":"add","path":"`+podSpec+`/containers/0/env","value":[{"name":"A","value":"2"},{"name":"B"}]}`,
				`{"op":"replace","path":"`+podSpec+`/containers/0/image","value":"j"}`)
			c.must(applyOnce(c, deployments, desired))
			c.equal("the image", get(c.env, deployments, "c").Spec.Template.Spec.Containers[0].Image, "i")
			c.equal("warnings", strings.Join(c.warnings(), "\n"), "")
		},
	})
}

func TestG7ConfirmsAForeignField(t *testing.T) {
	kind := cache.Kind[*Widget]{Group: testGroup, Version: "v1", Kind: "Ruled", Resource: "ruleds", Namespaced: true}
	install := func(c childCase) {
		crd, root := crdOf(kind), &apiextensionsv1.JSONSchemaProps{}
		c.must(json.Unmarshal([]byte(`{"type":"object","properties":{"spec":{"type":"object","required":["id"],
			"x-kubernetes-validations":[{"rule":"!has(self.ours) || !has(self.theirs)"}],
			"properties":{"id":{"type":"string"},"ours":{"type":"string"},"theirs":{"type":"string"},"other":{"type":"string"},
				"size":{"type":"integer","x-kubernetes-validations":[{"rule":"self >= oldSelf","message":"size may only grow"}]}}}}}`), root))
		crd.Spec.Versions[0].Schema.OpenAPIV3Schema = root
		c.must(c.cluster.ApplyCRDs(c.Context(), crd))
	}
	blamed := func(c childCase, err error) string {
		c.Helper()
		c.equal("the apply is refused", err != nil, true)
		if foreign, ok := errors.AsType[*controller.ForeignFieldError](err); ok {
			return fieldsText(foreign.Fields)
		}
		return "nobody"
	}
	childCases(t, map[string]func(childCase){
		"a rule for updates": func(c childCase) {
			install(c)
			c.must(applyOnce(c, kind, `{"spec":{"id":"x","size":2}}`))
			editAs(c.env, "hand", kind, "c", `{"op":"add","path":"/spec/other","value":"x"}`)
			c.equal("blamed", blamed(c, applyOnce(c, kind, `{"spec":{"id":"x","size":1}}`)), "nobody")
		},
		"an innocent neighbour": func(c childCase) {
			install(c)
			c.must(applyOnce(c, kind, `{"spec":{"id":"x"}}`))
			editAs(c.env, "hand", kind, "c", `{"op":"add","path":"/spec/other","value":"x"}`, `{"op":"add","path":"/spec/theirs","value":"x"}`)
			before := getRaw(c.env, kind, "c")
			c.equal("blamed", blamed(c, applyOnce(c, kind, `{"spec":{"id":"x","ours":"x"}}`)), "[{spec.theirs hand}]")
			c.equal("the child", getRaw(c.env, kind, "c"), before)
		},
		"a required neighbour": func(c childCase) {
			install(c)
			createAsOld(c, kind, `{"spec":{"id":"x","theirs":"x"}}`)
			c.equal("blamed", blamed(c, applyOnce(c, kind, `{"spec":{"ours":"x"}}`)), "[{spec.theirs old}]")
		},
		"a full quota": func(c childCase) {
			const desired, full = `{"spec":{"ports":[{"port":80}]}}`, `{"services":"1"}`
			c.must(applyOnce(c, services, desired))
			quotas := cache.Kind[*corev1.ResourceQuota]{Version: "v1", Kind: "ResourceQuota", Resource: "resourcequotas", Namespaced: true}
			create(c.env, quotas, "q", `{"spec":{"hard":`+full+`}}`)
			patch(c.env, quotas, "q", `{"status":{"hard":`+full+`,"used":`+full+`}}`, "status")
			c.until("the quota holds", func() bool {
				another := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: "d"}, Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 1}}}}
				_, err := c.cluster.Client.CoreV1().Services(c.ns).Create(c.Context(), another, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
				return err != nil && strings.Contains(err.Error(), "exceeded quota")
			})
			editAs(c.env, "hand", services, "c", `{"op":"replace","path":"/spec/ports/0/port","value":81}`)
			c.equal("blamed", blamed(c, applyOnce(c, services, desired)), `[{spec.ports[port=81,protocol="TCP"] hand}]`)
		},
	})
}
