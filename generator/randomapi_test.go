package generator_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/internal/roundtrip"
)

// randomAPI writes API packages that compile, with awkward names and every shape of type. It also draws their values,
// from what it knows of the types and markers and without a look at any schema.
type randomAPI struct {
	*rand.Rand
	// risk is how often in a hundred something is drawn that may well be an error.
	risk int
	// sound is true if nothing may be drawn that is an error, not even names that clash.
	sound bool

	src     strings.Builder
	types   []randomType
	taken   map[string]bool
	structs []randomType
	// kinds are those of a sound API.
	kinds []randomKind
}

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
	if r.sound {
		name := fmt.Sprint("Thing", len(r.taken))
		r.taken[name] = true
		return name
	}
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

var sharedTypes = strings.NewReplacer("~", "`").Replace(`package shared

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
`)

func (r *randomAPI) apiPackage(group, version string) []byte {
	r.src.Reset()
	r.taken, r.structs = map[string]bool{"box": true}, nil
	r.types = leafTypes()
	r.printf(`// +groupName=%s
package %s

import (
	"encoding/json"
	"net/netip"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"%s/shared"
)

var _ = []any{json.Valid, time.Now, netip.Addr{}, appsv1.Deployment{}, corev1.Pod{}, resource.Zero, runtime.Unknown{}, intstr.Int, shared.Plain{}}

type Box[T any] struct {
	Content T ~json:"content"~
}

type Carrier struct {
	// +kubebuilder:validation:EmbeddedResource
	// +kubebuilder:pruning:PreserveUnknownFields
	Raw runtime.RawExtension ~json:"raw"~
	// +kubebuilder:validation:EmbeddedResource
	Typed corev1.ConfigMap ~json:"typed"~
}

// +k8s:enum
type Hue string

const (
	HueRed   Hue = "red"
	HueGreen Hue = "green"
)
`, group, version, roundtrip.ModulePath)
	for range 2 + r.IntN(7) {
		r.declaration()
	}
	if r.sound {
		for range soundKinds {
			r.soundKind(group + "/" + version)
		}
	} else {
		for range 1 + r.IntN(3) {
			r.kind()
		}
	}
	return []byte(strings.ReplaceAll(r.src.String(), "~", "`"))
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
		return pointerTo(inner)
	case n < 12 && inner.underlying() != "uint8":
		return listOf(inner)
	case n < 17:
		return mapOf(pick(r, "string", "string", "shared.Level"), inner)
	case n == 17:
		return arrayOf(inner)
	case n == 18:
		return structOf("Box["+inner.goType+"]", []randomField{{key: "content", randomType: inner}})
	}
	return structOf("struct{ A "+inner.goType+" ~json:\"a\"~ }", []randomField{{key: "a", randomType: inner}})
}

func (r *randomAPI) declaration() {
	name := r.name()
	if r.IntN(6) == 0 {
		name = "own" + name
	}
	var declared randomType
	switch t := r.typeExpr(2); r.IntN(6) {
	case 0:
		r.printf("\ntype %s = %s\n", name, t.goType)
		declared = t.calledAs(name)
	case 1, 2:
		if r.sound && t.hasMethods { // the new type would lack them, and so have another JSON form
			t = scalar("string", "string", texts)
		}
		r.printf("\n")
		declared = r.marked(t).calledAs(name)
		if strings.HasPrefix(declared.underlying(), "*") {
			declared.quotable = false // encoding/json looks only through a pointer that has no name
		}
		r.printf("type %s %s\n", name, t.goType)
	default:
		r.printf("\n// %s is a part.\n", name)
		if r.IntN(6) == 0 {
			r.printf("// +structType=atomic\n")
		}
		r.printf("type %s struct {\n", name)
		declared = structOf(name, r.fields(name))
		r.printf("}\n")
		r.structs = append(r.structs, declared)
	}
	r.types = append(r.types, declared)
}

// fields writes those of a struct, and returns those that are stored.
func (r *randomAPI) fields(owner string) []randomField {
	var fields []randomField
	var names []string
	if r.IntN(3) == 0 {
		embedded := pick(r, append(embeddableTypes(), r.structs...)...)
		fields = r.embed(owner, embedded)
		names = append(names, embedded.goType[strings.Index(embedded.goType, ".")+1:])
	}
	if len(fields) > 0 && fields[0].name != "" && r.IntN(3) == 0 {
		names = append(names, fields[0].name)
		fields[0] = r.field(fields[0].name, fields[0].key, fields[0].unmarked) // it hides the embedded one
	}
	if r.risky() {
		r.printf("Again []%s ~json:\"again\"~\n", owner)
	}
	for i := range r.IntN(6) {
		name := pick(r, strings.Fields(awkwardNames+" WithName UID Labels APIVersion GetName Generation")...)
		switch {
		case r.risky():
			name = pick(r, "DeepCopy", "DeepCopyInto", "DeepCopyObject", "GetObjectKind", "lower")
		case r.sound:
			name = fmt.Sprintf("F%dOf%s", i, owner)
		}
		if !slices.Contains(names, name) {
			names = append(names, name)
			key := strings.ToLower(name) + pick(r, "", "-", ".", "_") + strings.ToLower(owner)
			fields = append(fields, r.field(name, key, r.typeExpr(3)))
		}
	}
	return fields
}

func (r *randomAPI) embed(owner string, t randomType) []randomField {
	pointer := pick(r, "", "", "*")
	if strings.HasPrefix(t.goType, "own") && !r.risky() {
		pointer = ""
	}
	if r.IntN(3) == 0 {
		key := "embedded" + strings.ToLower(owner)
		r.printf("%s%s ~json:%q~\n", pointer, t.goType, key+",omitempty")
		return []randomField{{key: key, randomType: t, optional: pointer != ""}}
	}
	r.printf("%s%s ~json:\",inline\"~\n", pointer, t.goType)
	return slices.Clone(t.fields)
}

func (r *randomAPI) field(name, key string, t randomType) randomField {
	option := pick(r, "", ",omitempty", ",omitzero")
	f := randomField{name: name, key: key, unmarked: t, required: option == ""}
	f.optional = option == ",omitzero" || option != "" && !t.isRecord
	switch {
	case t.quotable && r.IntN(6) == 0:
		f.randomType, option = quoted(t), option+",string"
	default:
		f.randomType = r.marked(t)
		if f.optional && r.IntN(4) == 0 {
			f = r.defaulted(f)
		}
	}
	if r.IntN(10) == 0 {
		r.printf("// +nullable\n")
	}
	r.printf("%s %s ~json:%q~\n", name, t.goType, key+option)
	return f
}

func (r *randomAPI) kind() {
	name := r.name()
	for strings.Contains(name, "_") && !r.risky() {
		name = r.name()
	}
	r.printf("\n// +%s\n", pick(r, "genclient", "kubebuilder:object:root=true", "genclient\n// +genclient:nonNamespaced",
		"kubebuilder:object:root=true\n// +kubebuilder:subresource:status\n// +kubebuilder:resource:scope=Cluster", "genclient\n// +genclient:readonly",
		"genclient\n// +genclient:skipVerbs="+pick(r, "get", "list", "watch", "apply", "patch", "update"), "genclient\n// +genclient:noVerbs"))
	r.printf(kindHead, name)
	if r.IntN(4) == 0 {
		r.fields(name)
	} else {
		r.printf("Spec %s ~json:\"spec\"~\nStatus %s ~json:\"status,omitempty\"~\n", r.typeExpr(1).goType, r.typeExpr(1).goType)
	}
	r.printf("}\n")
	r.list(name)
}

const kindHead = "type %[1]s struct {\nmetav1.TypeMeta ~json:\",inline\"~\nmetav1.ObjectMeta ~json:\"metadata,omitempty\"~\n"

func (r *randomAPI) list(name string) {
	r.printf("\ntype %sList struct {\nmetav1.TypeMeta ~json:\",inline\"~\nmetav1.ListMeta ~json:\"metadata,omitempty\"~\n", name)
	r.printf("Items []%s%s ~json:\"items\"~\n}\n", pick(r, "", "", "*"), name)
}
