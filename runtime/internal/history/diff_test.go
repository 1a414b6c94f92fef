package history

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/store"
)

func decode[T any](t *testing.T, text string) *T {
	value := new(T)
	var into any = value
	if loose, ok := into.(*unstructured.Unstructured); ok {
		into = &loose.Object
	}
	if err := json.Unmarshal([]byte(text), into); err != nil {
		t.Fatal(err)
	}
	return value
}

func differenceOf[T any](t *testing.T, resource, old, updated string) difference {
	form := &store.Form{}
	form.Resource.Resource = resource
	return compare(form, &store.Item{Value: decode[T](t, old)}, &store.Item{Value: decode[T](t, updated)})
}

func (d difference) text() string {
	var paths []string
	for _, p := range d.paths {
		paths = append(paths, p.String())
	}
	if d.more {
		paths = append(paths, "more")
	}
	return strings.Join(paths, " ")
}

func TestTypedAndUnstructuredObjectsHaveTheSamePaths(t *testing.T) {
	for _, c := range []struct{ old, updated, want string }{
		{`{"metadata":{"resourceVersion":"1","generation":1}}`, `{"kind":"Pod","metadata":{"resourceVersion":"2","generation":2}}`, ""},
		{`{"spec":{"nodeName":"a"}}`, `{"spec":{"nodeName":"b"}}`, ".spec.nodeName"},
		{`{"metadata":{}}`, `{"metadata":{"labels":{"a.b/c":"","plain":"x"}}}`, ".metadata.labels['a.b/c'] .metadata.labels.plain"},
		{`{"spec":{"nodeSelector":{"it's\n":"x"}}}`, `{"spec":{}}`, `.spec.nodeSelector["it's\n"]`},
		{`{"spec":{"containers":[{},{"image":"a"}]}}`, `{"spec":{"containers":[{},{"image":"b"}]}}`, ".spec.containers[1].image"},
		{`{"spec":{"containers":[{}]}}`, `{"spec":{"containers":[{},{}]}}`, ".spec.containers"},
		{`{"spec":{"volumes":[{}]}}`, `{"spec":{"volumes":[{"emptyDir":{}}]}}`, ".spec.volumes[0].emptyDir"},
		{`{"spec":{}}`, `{"spec":{"priority":0}}`, ".spec.priority"},
		{`{"spec":{"overhead":{"cpu":"1"}}}`, `{"spec":{"overhead":{"cpu":"2"}}}`, ".spec.overhead.cpu"},
		{`{"status":{}}`, `{"status":{"startTime":"2026-01-02T03:04:05Z"}}`, ".status.startTime"},
		{
			`{"metadata":{"labels":{}}}`, `{"metadata":{"labels":{"a":"1","b":"1","c":"1","d":"1","e":"1","f":"1","g":"1","h":"1","i":"1"}}}`,
			".metadata.labels.a .metadata.labels.b .metadata.labels.c .metadata.labels.d " +
				".metadata.labels.e .metadata.labels.f .metadata.labels.g .metadata.labels.h more",
		},
	} {
		typed := differenceOf[corev1.Pod](t, "pods", c.old, c.updated).text()
		loose := differenceOf[unstructured.Unstructured](t, "pods", c.old, c.updated).text()
		if typed != c.want || loose != c.want {
			t.Errorf("%s to %s:\ntyped: %s\nloose: %s\nwant:  %s", c.old, c.updated, typed, loose, c.want)
		}
	}
}

func TestNoPathNamesAKeyOfASecret(t *testing.T) {
	const old, updated = `{"data":{"old":"YQ=="},"metadata":{}}`, `{"data":{"new":"Yg=="},"metadata":{"annotations":{"checksum/new":"1"}}}`
	if got := differenceOf[corev1.Secret](t, "secrets", old, updated).text(); got != ".metadata.annotations .data" {
		t.Errorf("typed: %s", got)
	}
	if got := differenceOf[unstructured.Unstructured](t, "secrets", old, updated).text(); got != ".data .metadata.annotations" {
		t.Errorf("unstructured: %s", got)
	}

	type login struct{ Password string }
	form := &store.Form{Project: func(kube.Typed) (any, error) { return nil, nil }}
	for resource, want := range map[string]string{"secrets": "", "configmaps": ".Password"} {
		form.Resource.Resource = resource
		if got := compare(form, &store.Item{Value: &login{"a"}}, &store.Item{Value: &login{"b"}}).text(); got != want {
			t.Errorf("a projection of %s: %q, want %q", resource, got, want)
		}
	}
}

func TestAnyProjectionCanBeCompared(t *testing.T) {
	type inner struct{ Shown int }
	type projection struct {
		inner
		*metav1.ObjectMeta
		hidden int
		Next   *projection
		ByPort map[int]string
		Any    any
		Func   func() `json:"-"`
	}
	a := &projection{inner{1}, &metav1.ObjectMeta{Name: "a"}, 1, nil, map[int]string{1: "a"}, 1, func() {}}
	b := &projection{inner{2}, nil, 2, nil, map[int]string{2: "a"}, "1", func() {}}
	form := &store.Form{}
	if got := compare(form, &store.Item{Value: a}, &store.Item{Value: b}).text(); got != ".Shown .name .ByPort .Any" {
		t.Errorf("got %s", got)
	}
	a.Next, b.Next = a, b
	if d := compare(form, &store.Item{Value: a}, &store.Item{Value: b}); !d.more {
		t.Errorf("a cycle gives %s", d.text())
	}
}

func TestTheWriterIsWhoOwnsTheField(t *testing.T) {
	var entries []metav1.ManagedFieldsEntry
	for i, e := range [][2]string{
		{"first", `{"f:spec":{"f:containers":{"k:{\"name\":\"a\"}":{".":{},"f:image":{},"f:ports":{"k:{\"containerPort\":80}":{"f:name":{}}}}}}}`},
		{"atomic", `{"f:spec":{"f:nodeSelector":{}},"f:metadata":{"f:finalizers":{"v:\"x\"":{}}}}`},
		{"maker", `{"f:metadata":{"f:labels":{}},"f:spec":{"f:containers":{}}}`},
		{"last", `{"f:spec":{"f:containers":{"k:{\"name\":\"b\"}":{"f:image":{}}}},"f:metadata":{"f:finalizers":{"v:\"y\"":{}}}}`},
	} {
		text := fmt.Sprintf(`{"manager":%q,"time":%q,"fieldsV1":%s}`, e[0], time.Unix(int64(i), 0).UTC().Format(time.RFC3339), e[1])
		entries = append(entries, *decode[metav1.ManagedFieldsEntry](t, text))
	}
	const old = `{"metadata":{"labels":{"gone":"a"},"finalizers":["w","y"]},"spec":{"nodeName":"gone","nodeSelector":{"k":"1"},` +
		`"containers":[{"name":"a","image":"1","ports":[{"containerPort":80,"name":"1"}]},{"name":"b","image":"1"}]}}`
	updated := strings.NewReplacer(`"1"`, `"2"`, `"w"`, `"x"`, `"nodeName":"gone",`, "", `"gone":"a"`, "").Replace(old)
	want := map[string]string{
		".metadata.finalizers[0]": "atomic", ".spec.nodeSelector.k": "atomic", ".spec.nodeName": "", ".metadata.labels.gone": "",
		".spec.containers[0].image": "first", ".spec.containers[0].ports[0].name": "first", ".spec.containers[1].image": "last",
	}
	for _, d := range []difference{
		differenceOf[corev1.Pod](t, "pods", old, updated), differenceOf[unstructured.Unstructured](t, "pods", old, updated),
	} {
		got := map[string]string{}
		for _, field := range d.fields(ownersOf(entries).writerOf).List {
			got[field.Path] = field.Writer
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	}

	list := path{{name: "spec"}, {name: "containers"}}
	if got := ownersOf(entries).writerOf(list); got != "last" {
		t.Errorf("of a list with two owners: %q", got)
	}
	entries[0].Time = entries[3].Time
	if got := ownersOf(entries).writerOf(list); got != "first or last" {
		t.Errorf("of a list with two owners in one second: %q", got)
	}
}
