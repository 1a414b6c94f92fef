package generator_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// randomAPI writes API packages that compile, with awkward names and every shape of type.
type randomAPI struct {
	*rand.Rand
	// risk is how often in a hundred something is drawn that may well be an error.
	risk int

	src     strings.Builder
	types   []randomType
	taken   map[string]bool
	structs []string
}

// randomType is a Go type with the JSON type that markers can count on, or "".
type randomType struct{ goType, json string }

func pick[T any](r *randomAPI, from ...T) T { return from[r.IntN(len(from))] }

func (r *randomAPI) risky() bool { return r.IntN(100) < r.risk }

func (r *randomAPI) printf(format string, args ...any) { fmt.Fprintf(&r.src, format, args...) }

// Names that generated code, Go or the go command has a use for.
const awkwardNames = `Type Interface Test Windows Resource Doc Client Scheme Context Time Watch Cache Error Func Map Select Package
	Import String Result Option Options Version Group Factory Informer Lister Fake Rest Http HTTP Label Runtime Schema Generic
	Register Kind Name Namespace Status Spec Meta Object List Item Index Indexer New Default Range Len Nil True Int Bool Any
	Ingress Class Policy Endpoints Series Sheep Data Gentype Metav1 V1 Internal Apply Extract Patch Get Err Ret Obj Ok In Out
	Key Val C B F S W X509 Foo_Bar Foo_test Foo_linux Init Main Go Config Clientset Testing Byte Install GroupName Value Entries Fmt
	Timeout Duration Subresource Body Json Errors Selector Handler Tweak Sync Strings Reflect Discovery Transport Limit Append Make`

const awkwardLabels = `shop my-app 3scale type fake scheme time meta core rest cache go context watch string discovery runtime c sync fmt http
	testing schema versioned clientset reflect internal err cs config informers applyconfiguration managedfields labels listers types
	kind resource namespace factory func init main vendor v1 test x windows flowcontrol serializer o`

func (r *randomAPI) name() string {
	for {
		name := pick(r, strings.Fields(awkwardNames)...)
		if r.IntN(3) == 0 {
			name += pick(r, strings.Fields(awkwardNames)...)
		}
		if lower := strings.ToLower(name); !r.taken[lower] && !r.taken[lower+"list"] {
			r.taken[lower], r.taken[lower+"list"] = true, true
			return name
		}
	}
}

func (r *randomAPI) files() map[string][]byte {
	files := map[string][]byte{"shared/shared.go": []byte(sharedTypes)}
	groups := []string{"policy.a.io", "policy.b.io"}
	for label := range strings.FieldsSeq(awkwardLabels) {
		groups = append(groups, label+".io")
	}
	for _, i := range r.Perm(len(groups))[:1+r.IntN(2)] {
		version := pick(r, "v1", "v1", "v1alpha1", "v2beta3", "stable")
		label, _, _ := strings.Cut(groups[i], ".")
		if label == "internal" || label == "vendor" { // the go command keeps others from importing these folders
			label += "s"
		}
		dir := pick(r, fmt.Sprintf("api/g%d/%s", i, version), fmt.Sprintf("api/g%d/%s/%s", i, label, version), fmt.Sprintf("api/g%d/%s/%s", i, groups[i], version))
		files[dir+"/types.go"] = r.apiPackage(groups[i], version)
	}
	return files
}

const sharedTypes = `package shared

type Plain struct {
	Names []string ~json:"names,omitempty"~
	Next  *Inner   ~json:"next,omitempty"~
}

type Inner struct {
	ByName map[string]*int32 ~json:"byName,omitempty"~
}

type Words []string

type Level string

type Pairs = map[string][]string
`

func (r *randomAPI) apiPackage(group, version string) []byte {
	r.src.Reset()
	r.taken, r.structs = map[string]bool{"box": true}, nil
	r.types = []randomType{
		{"string", "string"}, {"bool", "boolean"}, {"int32", "integer"}, {"int64", "integer"}, {"int", "integer"}, {"uint8", ""}, {"float64", ""},
		{"[]byte", ""}, {"metav1.Time", ""}, {"metav1.Duration", ""}, {"metav1.LabelSelector", ""}, {"metav1.Condition", ""}, {"metav1.ObjectMeta", ""},
		{"resource.Quantity", ""}, {"intstr.IntOrString", ""}, {"runtime.RawExtension", ""}, {"json.RawMessage", ""}, {"time.Time", ""},
		{"corev1.ResourceList", "object"}, {"corev1.Protocol", "string"}, {"corev1.EnvVar", ""},
		{"shared.Plain", ""}, {"shared.Words", "array"}, {"shared.Level", "string"}, {"shared.Pairs", "object"},
	}
	r.printf(`// +groupName=%s
package %s

import (
	"encoding/json"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"example.com/random/shared"
)

var _ = []any{json.Valid, time.Now, corev1.Pod{}, resource.Zero, runtime.Unknown{}, intstr.Int, shared.Plain{}}

type Box[T any] struct {
	Content T ~json:"content"~
}
`, group, version)
	for range 2 + r.IntN(7) {
		r.declaration()
	}
	for range 1 + r.IntN(3) {
		r.kind()
	}
	return []byte(r.src.String())
}

func (r *randomAPI) typeExpr(depth int) randomType {
	if r.risky() {
		return randomType{goType: pick(r, "any", "func()", "chan int", "complex64", "map[int]string", "uint64", "error", "uintptr")}
	}
	if depth == 0 || r.IntN(2) == 0 {
		return r.types[max(r.IntN(len(r.types)), r.IntN(len(r.types)))]
	}
	inner := r.typeExpr(depth - 1)
	switch n := r.IntN(20); {
	case n < 6:
		return randomType{"*" + inner.goType, inner.json}
	case n < 12 && inner.goType != "uint8":
		return randomType{"[]" + inner.goType, ""}
	case n < 17:
		return randomType{"map[" + pick(r, "string", "string", "shared.Level") + "]" + inner.goType, "object"}
	case n == 17:
		return randomType{"[2]" + inner.goType, ""}
	case n == 18:
		return randomType{"Box[" + inner.goType + "]", ""}
	}
	return randomType{"struct{ A " + inner.goType + " ~json:\"a\"~ }", ""}
}

func (r *randomAPI) markers(t randomType) {
	fitting := map[string][]string{
		"string":  {"kubebuilder:validation:MaxLength=9", "kubebuilder:validation:Enum=a;b", `kubebuilder:validation:Pattern="^[ab]$"`},
		"integer": {"kubebuilder:validation:Minimum=0", `kubebuilder:validation:XValidation:rule="self < 9"`},
		"array":   {"listType=set", "kubebuilder:validation:items:MaxLength=9", "kubebuilder:validation:MaxItems=3"},
		"object":  {"mapType=atomic", "kubebuilder:validation:MaxProperties=3"},
	}[t.json]
	if r.risky() {
		fitting = []string{
			"kubebuilder:default=1", "kubebuilder:default={}", "listType=map", "listType=set", "listMapKey=name", "nullable", "k8s:required", "k8s:immutable",
			"kubebuilder:validation:Schemaless", "kubebuilder:validation:Type=string", "kubebuilder:validation:EmbeddedResource",
			"kubebuilder:validation:XIntOrString", "kubebuilder:pruning:PreserveUnknownFields", "kubebuilder:validation:items:Minimum=1",
			`kubebuilder:validation:XValidation:rule="self.all(x, x == x)"`, "kubebuilder:validation:MinItems=1", "structType=atomic",
		}
	} else if len(fitting) == 0 || r.IntN(3) > 0 {
		return
	}
	r.printf("// +%s\n", pick(r, fitting...))
}

func (r *randomAPI) declaration() {
	name := r.name()
	if r.IntN(6) == 0 {
		name = "own" + name
	}
	declared := randomType{goType: name}
	switch t := r.typeExpr(2); r.IntN(5) {
	case 0:
		r.printf("\ntype %s = %s\n", name, t.goType)
		declared.json = t.json
	case 1:
		r.printf("\n")
		r.markers(t)
		r.printf("type %s %s\n", name, t.goType)
		declared.json = t.json
	default:
		r.printf("\n// %s is a part.\ntype %[1]s struct {\n", name)
		r.fields(name)
		r.printf("}\n")
		r.structs = append(r.structs, name)
	}
	r.types = append(r.types, declared)
}

func (r *randomAPI) fields(owner string) {
	var names []string
	if r.IntN(3) == 0 {
		embedded := pick(r, append([]string{"shared.Plain", "corev1.LocalObjectReference", "metav1.LabelSelector"}, r.structs...)...)
		pointer := pick(r, "", "", "*")
		if strings.HasPrefix(embedded, "own") && !r.risky() {
			pointer = ""
		}
		r.printf("%s%s ~json:%q~\n", pointer, embedded, pick(r, ",inline", ",inline", "embedded"+strings.ToLower(owner)+",omitempty"))
		names = append(names, embedded[strings.Index(embedded, ".")+1:])
	}
	if r.risky() {
		r.printf("Again []%s ~json:\"again\"~\n", owner)
	}
	for range r.IntN(6) {
		name := pick(r, strings.Fields(awkwardNames+" WithName UID Labels APIVersion GetName Generation")...)
		if r.risky() {
			name = pick(r, "DeepCopy", "DeepCopyInto", "DeepCopyObject", "GetObjectKind", "lower")
		}
		if slices.Contains(names, name) {
			continue
		}
		names = append(names, name)
		t := r.typeExpr(3)
		r.markers(t)
		key := strings.ToLower(name) + pick(r, "", "-", ".", "_") + strings.ToLower(owner)
		r.printf("%s %s ~json:%q~\n", name, t.goType, key+pick(r, "", ",omitempty", ",omitzero"))
	}
}

func (r *randomAPI) kind() {
	name := r.name()
	for strings.Contains(name, "_") && !r.risky() {
		name = r.name()
	}
	r.printf("\n// +%s\n", pick(r, "genclient", "kubebuilder:object:root=true", "genclient\n// +genclient:nonNamespaced",
		"kubebuilder:object:root=true\n// +kubebuilder:subresource:status\n// +kubebuilder:resource:scope=Cluster", "genclient\n// +genclient:readonly",
		"genclient\n// +genclient:skipVerbs="+pick(r, "get", "list", "watch", "apply", "patch", "update"), "genclient\n// +genclient:noVerbs"))
	r.printf("type %s struct {\nmetav1.TypeMeta ~json:\",inline\"~\nmetav1.ObjectMeta ~json:\"metadata,omitempty\"~\n", name)
	if r.IntN(4) == 0 {
		r.fields(name)
	} else {
		r.printf("Spec %s ~json:\"spec\"~\nStatus %s ~json:\"status,omitempty\"~\n", r.typeExpr(1).goType, r.typeExpr(1).goType)
	}
	r.printf("}\n\ntype %sList struct {\nmetav1.TypeMeta ~json:\",inline\"~\nmetav1.ListMeta ~json:\"metadata,omitempty\"~\n", name)
	r.printf("Items []%s%s ~json:\"items\"~\n}\n", pick(r, "", "", "*"), name)
}
