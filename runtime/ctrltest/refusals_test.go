package ctrltest_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/ctrlgen/ctrlgen/internal/sample"
	"github.com/ctrlgen/ctrlgen/internal/shared/manifest"
	"github.com/ctrlgen/ctrlgen/runtime/ctrltest"
)

// requests has a verb, a path and a body on each line. A path starts with a resource of the test's namespace, or with a
// slash. In the path and the body, NS is that namespace.
const requests = `
post vaults {metadata: {name: a, colour: red}, spec: {metal: gold, rust: 1, notes: {kept: 1}, bars: null}, extra: 1}
post vaults {metadata: {name: a}, spec: {}}
post vaults {metadata: {name: b}}
post vaults {metadata: {name: b}, spec: {metal: tin}}
post vaults {metadata: {name: b}, spec: {bars: 0}}
post vaults {metadata: {name: b}, spec: {bars: many}}
post vaults {metadata: {name: b}, spec: {code: x}}
post vaults {metadata: {name: b}, spec: {opened: today}}
post vaults {metadata: {name: wide}, spec: {bars: 5000000000}}
post vaults {metadata: {name: loose}, spec: {label: A_b, depth: -1}}
post vaults {metadata: {name: b}, spec: {share: true}}
post vaults {metadata: {name: b}, spec: {keys: [k, k]}}
post vaults?fieldValidation=Strict {metadata: {name: b}, spec: {rust: 1}}
post vaults {metadata: {name: b, resourceVersion: "7"}, spec: {}}
post vaults {metadata: {name: B_}, spec: {}}
post vaults {metadata: {}, spec: {}}
post vaults {metadata: {name: b, labels: {a: "not valid"}}, spec: {}}
post vaults {metadata: {name: b, labels: {a: 1}}, spec: {}}
post vaults {metadata: {name: b, namespace: default}, spec: {}}
post vaults {metadata: {name: b, ownerReferences: [{name: x}]}, spec: {}}
post vaults {metadata: {name: b}, spec: {notes: {big: LARGE}}}
post vaults {metadata: {name: b}, spec: {notes: {big: LARGELARGE}}}
post vaults {metadata: {name: b, finalizers: [plain]}, spec: {share: 50%, opened: "2020-01-01T00:00:00Z", bars: 2}}
post /apis/museum.example.com/v1/namespaces/absent/vaults {apiVersion: museum.example.com/v1, kind: Vault, metadata: {name: b}, spec: {}}
put vaults/a {metadata: {name: a}, spec: {}}
put vaults/a {metadata: {name: b, resourceVersion: "1"}, spec: {}}
merge vaults/a {spec: {rust: 2}}
merge vaults/a {spec: {metal: tin}}
merge vaults/a {spec: {bars: 3}}
merge vaults/a {metadata: {name: c}}
merge vaults/a {metadata: {uid: other}}
merge vaults/a/status {status: {guards: 4}}
merge vaults/a/status {status: {guards: 2, asleep: true}}
json vaults/a [{op: test, path: /spec/bars, value: 9}]
strategic vaults/a {spec: {bars: 4}}
apply vaults/c?fieldManager=m {metadata: {name: c}, spec: {rust: 1}}
apply vaults/c?fieldManager=m {metadata: {name: c}, spec: {bars: 0}}
apply vaults/c?fieldManager=m {metadata: {name: d}, spec: {}}
apply vaults/c {metadata: {name: c}, spec: {}}
apply vaults/c?fieldManager=m {metadata: {name: c}, spec: {metal: silver}}
get vaults?fieldSelector=spec.metal=gold
get vaults?fieldSelector=spec.metal=
get vaults?fieldSelector=spec.bars=3
get vaults?fieldSelector=metadata.namespace=NS
delete vaults/b
get vaults/b
merge vaults/b {metadata: {finalizers: [plain, a.io/late]}}
merge vaults/b {metadata: {finalizers: null}}
get vaults/b
delete vaults/a {propagationPolicy: Sideways}
delete vaults/a {propagationPolicy: Foreground}
get vaults/a
delete vaults/c {propagationPolicy: Orphan}
get vaults/c

post configmaps {metadata: {name: a}, data: {k: v}, colour: red}
post configmaps {metadata: {name: b}, data: {k: 1}}
post configmaps {metadata: {name: b, finalizers: [plain]}}
post configmaps {metadata: {name: "a:b"}}
put configmaps/a {metadata: {name: a}, data: {k: w}}
merge configmaps/a {data: {k: 1}}
apply configmaps/a?fieldManager=m {metadata: {name: a}, colour: red}
get configmaps?fieldSelector=data.k=w
post roles {metadata: {name: "a:b"}}
post services {metadata: {name: a.b}, spec: {ports: [{port: 80}]}}
post leases {metadata: {name: a}}
post leases {metadata: {name: b, finalizers: [plain]}}
post /apis/node.k8s.io/v1/runtimeclasses?dryRun=All {metadata: {name: a, finalizers: [plain]}, handler: h}
post /apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations?dryRun=All {metadata: {name: a, finalizers: [plain]}}
put leases/a {metadata: {name: a}}
post deployments {metadata: {name: a}, spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {CONTAINERS}}}}
merge deployments/a {metadata: {labels: {a: b}}}
merge deployments/a {metadata: {annotations: {a: b}}}
merge deployments/a {spec: {replicas: 5}}
post jobs {metadata: {name: a}, spec: {template: {spec: {restartPolicy: Never, CONTAINERS}}}}
get jobs?fieldSelector=status.successful=0
delete jobs/a
get jobs/a

post pods {metadata: {name: waiting}, spec: {CONTAINERS}}
post pods {metadata: {name: running}, spec: {nodeName: node, CONTAINERS}}
get pods?fieldSelector=spec.hostNetwork=false,spec.nodeName=node
delete pods/waiting
delete pods/running
get pods
get pods/running
delete pods/running {gracePeriodSeconds: 0}
get pods

post /api/v1/namespaces {metadata: {name: NS-2}}
delete /api/v1/namespaces/NS-2
get /api/v1/namespaces/NS-2
get /api/v1/namespaces/default
`

func TestOfflineRefusesAndPrunesLikeAServer(t *testing.T) {
	t.Parallel()
	vaults := ctrltest.WithCRDs("testdata/vaults.yaml")
	server := ctrltest.StartServer(t, project, vaults)
	offline := ctrltest.Offline(t, sample.Setup, &sample.Reconciler{}, project, vaults)
	for line := range strings.Lines(requests) {
		if line == "\n" {
			continue
		}
		if want, got := ask(t, server, line), ask(t, offline, line); got != want {
			t.Errorf("%s server: %s\noffline: %s", line, want, got)
		}
	}
}

// Both Offline and the generator go by this list.
func TestTheServerSelectsBuiltInKindsByTheListedFields(t *testing.T) {
	t.Parallel()
	env := ctrltest.StartServer(t, project)
	lists, err := discovery.NewDiscoveryClientForConfigOrDie(env.Config()).ServerPreferredResources()
	if err != nil {
		t.Fatal(err)
	}
	newer := []string{"ResourceSlice spec.pool.name"} // than the server
	checked := 0
	for _, list := range lists {
		root := "/apis/"
		if list.GroupVersion == "v1" {
			root = "/api/"
		}
		for _, r := range list.APIResources {
			kind := schema.FromAPIVersionAndKind(list.GroupVersion, r.Kind)
			selectable, known := manifest.BuiltInSelectableFields(kind)
			if !known || !scheme.Scheme.Recognizes(kind) || !slices.Contains(r.Verbs, "watch") {
				continue
			}
			checked++
			for _, field := range append(selectable, "metadata.namespace", "status.phase", "status.replicas", "type") {
				reply := ask(t, env, "get "+root+list.GroupVersion+"/"+r.Name+"?fieldSelector="+field+"=0")
				taken := strings.HasPrefix(reply, "200")
				if taken != slices.Contains(selectable, field) && !slices.Contains(newer, r.Kind+" "+field) {
					t.Errorf("selecting %s by %s gives %s, but the list has %q", r.Name, field, reply, selectable)
				}
			}
		}
	}
	if checked < 40 {
		t.Errorf("only %d kinds were checked", checked)
	}
}

// ask sends a line of requests, and sums up the reply.
func ask(t *testing.T, env *ctrltest.Env, line string) string {
	t.Helper()
	line = strings.NewReplacer("NS", env.Namespace, "CONTAINERS", "containers: [{name: c, image: i}]",
		"LARGE", strings.Repeat("x", 1700<<10)).Replace(strings.TrimSpace(line))
	verb, line, _ := strings.Cut(line, " ")
	path, text, _ := strings.Cut(line, " ")
	resource := strings.FieldsFunc(path, func(c rune) bool { return c == '/' || c == '?' })[0]
	if resource != "api" && resource != "apis" {
		prefix := cmp.Or(map[string]string{
			"vaults": "/apis/museum.example.com/v1", "roles": "/apis/rbac.authorization.k8s.io/v1",
			"leases": "/apis/coordination.k8s.io/v1", "deployments": "/apis/apps/v1", "jobs": "/apis/batch/v1",
		}[resource], "/api/v1")
		path = prefix + "/namespaces/" + env.Namespace + "/" + path
	}
	if verb == "post" || verb == "put" || verb == "apply" {
		text = "{" + map[string]string{
			"vaults": "apiVersion: museum.example.com/v1, kind: Vault, ", "configmaps": "apiVersion: v1, kind: ConfigMap, ",
		}[resource] + text[1:]
	}
	var body []byte
	if text != "" {
		body = orFatal(yaml.YAMLToJSON([]byte(text)))(t)
	}
	method, contentType := strings.ToUpper(verb), "application/json"
	if patch, ok := map[string]string{
		"merge": "merge-patch+json", "json": "json-patch+json", "strategic": "strategic-merge-patch+json", "apply": "apply-patch+yaml",
	}[verb]; ok {
		method, contentType = http.MethodPatch, "application/"+patch
	}
	url := strings.TrimSuffix(env.Config().Host, "/") + path
	request := orFatal(http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(string(body))))(t)
	request.Header.Set("Content-Type", contentType)
	reply, err := orFatal(rest.HTTPClientFor(env.Config()))(t).Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	var o unstructured.Unstructured
	if err := o.UnmarshalJSON(orFatal(io.ReadAll(reply.Body))(t)); err != nil {
		t.Fatal(err)
	}
	return fmt.Sprint(reply.StatusCode, " ", summary(t, verb, reply.StatusCode, &o))
}

func summary(t *testing.T, verb string, code int, o *unstructured.Unstructured) string {
	switch {
	case code >= http.StatusBadRequest:
		return fmt.Sprint(o.Object["reason"])
	case verb == "delete":
		return ""
	case o.IsList():
		return fmt.Sprint(len(o.Object["items"].([]any)), " items")
	}
	text := fmt.Sprint("generation ", o.GetGeneration(), o.GetFinalizers(), o.GetDeletionTimestamp() != nil)
	if o.GetKind() == "Vault" || o.GetKind() == "ConfigMap" { // The others have defaults.
		o.Object["metadata"] = o.Object["metadata"].(map[string]any)["colour"]
		text += string(orFatal(json.Marshal(o.Object))(t))
	}
	return text
}

func orFatal[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}
