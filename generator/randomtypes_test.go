package generator_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// randomType is a Go type, with a way to draw the JSON of its valid values.
type randomType struct {
	goType string
	// json is the JSON type that markers can count on, or "".
	json string
	// samples are all the values that are drawn of a leaf. Any other type has draw.
	samples []any
	draw    func(*randomAPI) any
	// elem is that of a slice, and fields are those of a struct.
	elem   *randomType
	fields []randomField

	// basic is the Go type under a named one, if that is predeclared.
	basic string
	// isRecord is true for a struct or an array, which omitempty never leaves out.
	isRecord bool
	// hasMethods is true if the type's own methods give it its JSON form. quotable is true if ",string" takes effect.
	hasMethods, quotable bool
	// merges is true once a marker says how the type merges.
	merges bool
}

type randomField struct {
	randomType
	// unmarked is the type without what the field's markers and tag make of it.
	unmarked randomType
	// name is "" if no other field is to hide this one.
	name, key string
	// optional is true if a value may lack the key, which with a default it never does. required is true if the schema
	// says so too.
	optional, required bool
}

func (t randomType) value(r *randomAPI) any {
	if t.draw != nil {
		return t.draw(r)
	}
	return runtime.DeepCopyJSONValue(pick(r, t.samples...))
}

func (t randomType) underlying() string { return cmp.Or(t.basic, t.goType) }

func (t randomType) calledAs(name string) randomType {
	t.basic, t.goType = t.underlying(), name
	return t
}

func leaf(goType, jsonType, samples string) randomType {
	t := randomType{goType: goType, json: jsonType}
	if err := utiljson.Unmarshal([]byte("["+samples+"]"), &t.samples); err != nil {
		panic(err)
	}
	return t
}

func scalar(goType, jsonType, samples string) randomType {
	t := leaf(goType, jsonType, samples)
	t.quotable = true
	return t
}

func record(goType, samples string) randomType {
	t := leaf(goType, "", samples)
	t.isRecord = true
	return t
}

func marshaler(goType, samples string) randomType {
	t := record(goType, samples)
	t.hasMethods = true
	return t
}

const (
	texts    = `"", "a", "b", "7", "null", "more than nine", "<é\"\\\n>"`
	integers = `0, 1, 5, 100, `
	moment   = `"2031-05-06T07:08:09Z"`
)

// leafTypes returns the types that a package starts with. Their samples go to the ends of their ranges.
func leafTypes() []randomType {
	text := scalar("string", "string", texts)
	return append(embeddableTypes(),
		marshaler("metav1.Time", moment),
		marshaler("metav1.MicroTime", `"2031-05-06T07:08:09.000123Z"`),
		marshaler("metav1.Duration", `"0s", "1h2m3s"`),
		marshaler("resource.Quantity", `"0", "1500m", "3Gi"`),
		marshaler("intstr.IntOrString", `0, 80, "80", "25%"`),
		marshaler("runtime.RawExtension", `{}, {"big": 9007199254740993, "list": [{"a": 1}]}, {"other": {"b": ""}}`),
		marshaler("json.RawMessage", `{"a": [1]}, {"b": {}}, "text", 3, [false]`),
		marshaler("time.Time", moment+`, "2031-05-06T07:08:09.5+02:00"`),
		marshaler("netip.Addr", `"10.0.0.1", "2001:db8::1"`),
		marshaler("netip.Prefix", `"10.0.0.0/8"`),
		record("metav1.Condition", `{"type": "Ready", "status": "True", "reason": "Done", "message": "", "lastTransitionTime": `+moment+`}`),
		record("metav1.ObjectMeta", `{}, {"name": "a", "labels": {"a": "b"}}, {"labels": {"c": "d"}, "finalizers": ["a.io/b"]}`),
		record("corev1.EnvVar", `{"name": "A"}, {"name": "B", "valueFrom": {"fieldRef": {"fieldPath": "spec"}}}`),
		record("corev1.ServicePort", `{"port": 80, "protocol": "TCP", "targetPort": "web"}, {"port": 53, "protocol": "UDP", "targetPort": 0}`),
		record("appsv1.DeploymentStatus", `{}, `+deploymentStatus("Available")+`, `+deploymentStatus("Progressing")),
		record("corev1.Container", `{"name": "a", "resources": {}}, `+container("A", 80)+`, `+container("B", 443)),
		record("Carrier", `{"raw": `+resource("a")+`, "typed": `+resource("a")+`}, {"raw": `+resource("b")+`, "typed": `+resource("b")+`}`),
		leaf("Hue", "", `"red", "green"`),
		leaf("corev1.ResourceList", "object", `{}, {"cpu": "1"}, {"memory": "1Gi"}`),
		scalar("corev1.Protocol", "string", `"TCP", "UDP"`),
		listOf(text).calledAs("shared.Words"),
		text.calledAs("shared.Level"),
		mapOf("string", listOf(text)).calledAs("shared.Pairs"),
		leaf("[]byte", "", `"AA==", "AAEC/w=="`), // to a server, "" does not have the format byte
		scalar("float32", "", `0, 0.1, -2.5, 16777216`),
		scalar("float64", "", `0, 0.1, -1.5e-9, 1e300`),
		scalar("int8", "integer", integers+`-128, 127`),
		scalar("uint8", "integer", integers+`255`),
		scalar("uint16", "integer", integers+`65535`),
		scalar("uint32", "integer", integers+`2147483648, 4294967295`),
		scalar("uint64", "integer", integers+`9223372036854775807`),
		scalar("int", "integer", integers+`-1, 4294967296`),
		scalar("int64", "integer", integers+`9007199254740993, -9223372036854775808, 9223372036854775807`),
		scalar("int32", "integer", integers+`-2147483648, 2147483647`),
		scalar("bool", "boolean", `false, true`),
		text,
	)
}

func deploymentStatus(condition string) string {
	return `{"replicas": 1, "conditions": [{"type": "` + condition + `", "status": "True", ` +
		`"lastUpdateTime": ` + moment + `, "lastTransitionTime": ` + moment + `}]}`
}

func container(variable string, port int) string {
	return fmt.Sprintf(`{"name": "a", "args": [%q], "env": [{"name": %[1]q}], "ports": [{"containerPort": %d, "protocol": "TCP"}], `+
		`"resources": {"limits": {%[1]q: "1"}}}`, variable, port)
}

func resource(finalizer string) string {
	return `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a", "finalizers": ["a.io/` + finalizer + `"]}}`
}

func embeddableTypes() []randomType {
	text := scalar("string", "string", texts)
	name := scalar("string", "string", `"a", "b"`)
	optional := func(name, key string, t randomType) randomField {
		return randomField{randomType: t, unmarked: t, name: name, key: key, optional: true}
	}
	return []randomType{
		structOf("shared.Plain", []randomField{
			optional("Names", "names", listOf(text)),
			optional("", "next", leaf("", "", `{}, {"byName": {"a": 0}}, {"byName": {"b": 1}}`)),
		}),
		// The name has the default "", which its Go type cannot send.
		structOf("corev1.LocalObjectReference", []randomField{{randomType: name, unmarked: text, name: "Name", key: "name"}}),
		structOf("metav1.LabelSelector", []randomField{
			optional("MatchLabels", "matchLabels", mapOf("string", text)),
			optional("", "matchExpressions", leaf("", "", `[{"key": "a", "operator": "Exists"}]`)),
		}),
	}
}

// pointerTo never draws nil: a field that may be nil is optional, and elsewhere null is not valid.
func pointerTo(t randomType) randomType {
	t.quotable = t.quotable && !strings.HasPrefix(t.underlying(), "*")
	t.goType, t.basic, t.isRecord = "*"+t.goType, "", false
	return t
}

func listOf(elem randomType) randomType {
	return randomType{goType: "[]" + elem.goType, json: "array", elem: &elem, draw: func(r *randomAPI) any {
		items := []any{}
		for range r.IntN(3) {
			items = append(items, elem.value(r))
		}
		return items
	}}
}

func arrayOf(elem randomType) randomType {
	return randomType{goType: "[2]" + elem.goType, isRecord: true, draw: func(r *randomAPI) any {
		return []any{elem.value(r), elem.value(r)}
	}}
}

func mapOf(key string, elem randomType) randomType {
	return randomType{goType: "map[" + key + "]" + elem.goType, json: "object", draw: func(r *randomAPI) any {
		entries := tree{}
		for range r.IntN(3) {
			entries[pick(r, "a", "b", "a.b/c")] = elem.value(r)
		}
		return entries
	}}
}

func structOf(goType string, fields []randomField) randomType {
	return randomType{goType: goType, isRecord: true, fields: fields, draw: func(r *randomAPI) any {
		object := tree{}
		for _, f := range fields {
			if !f.optional || r.IntN(4) > 0 {
				object[f.key] = f.value(r)
			}
		}
		return object
	}}
}

func quoted(t randomType) randomType {
	return randomType{goType: t.goType, draw: func(r *randomAPI) any { return jsonText(t.value(r)) }}
}

func jsonText(value any) string {
	text, _ := json.Marshal(value) // it came from JSON
	return string(text)
}

// rule is a marker, with the samples that it allows.
type rule struct {
	marker string
	allows func(sample any) bool
}

func rulesFor(t randomType) []rule {
	const validation = "kubebuilder:validation:"
	isLetter := func(v any) bool { return v == "a" || v == "b" }
	always := func(any) bool { return true }
	switch t.json {
	case "string":
		return []rule{
			{validation + "MaxLength=9", func(v any) bool { return len(v.(string)) <= 9 }},
			{validation + "MaxLength=63", always},
			{validation + "MinLength=1", func(v any) bool { return v != "" }},
			{validation + "Enum=a;b", isLetter},
			{validation + `Pattern="^[ab]$"`, isLetter},
		}
	case "integer":
		highest := slices.MaxFunc(t.samples, func(a, b any) int { return cmp.Compare(a.(int64), b.(int64)) })
		return []rule{
			{validation + "Minimum=1", func(v any) bool { return v.(int64) >= 1 }},
			{validation + "Maximum=100", func(v any) bool { return v.(int64) <= 100 }},
			{validation + "Maximum=" + jsonText(min(highest.(int64), 1<<53)), func(v any) bool { return v.(int64) <= 1<<53 }},
			{validation + "Enum=0;5", func(v any) bool { return v == int64(0) || v == int64(5) }},
			{validation + `XValidation:rule="self < 9"`, func(v any) bool { return v.(int64) < 9 }},
		}
	case "array":
		return []rule{{validation + "MaxItems=3", always}}
	case "object":
		return []rule{{"mapType=atomic", always}, {validation + "MaxProperties=3", always}}
	}
	if t.fields != nil {
		return []rule{{"structType=atomic", always}, {"structType=granular", always}, {"kubebuilder:pruning:PreserveUnknownFields", always}}
	}
	return nil
}

// marked writes the markers for a use of a type, if it gets any, and returns the type with the values that they allow.
func (r *randomAPI) marked(t randomType) randomType {
	rules := rulesFor(t)
	switch {
	case r.risky():
		r.printf("// +%s\n", pick(r,
			"kubebuilder:default=1", "kubebuilder:default={}", "listType=map", "listType=set", "listMapKey=name", "nullable",
			"k8s:required", "k8s:immutable", "kubebuilder:validation:Schemaless", "kubebuilder:validation:Type=string",
			"kubebuilder:validation:EmbeddedResource", "kubebuilder:validation:XIntOrString",
			"kubebuilder:pruning:PreserveUnknownFields", "kubebuilder:validation:items:Minimum=1",
			`kubebuilder:validation:XValidation:rule="self.all(x, x == x)"`, "kubebuilder:validation:MinItems=1", "structType=atomic",
		))
	case t.elem != nil && !t.merges && r.IntN(2) == 0:
		return r.associative(t)
	case len(rules) > 0 && r.IntN(2) == 0:
		chosen := pick(r, rules...)
		allowed := slices.DeleteFunc(slices.Clone(t.samples), func(v any) bool { return !chosen.allows(v) })
		if t.draw != nil || len(allowed) > 0 {
			r.printf("// +%s\n", chosen.marker)
			t.samples, t.quotable = allowed, false
		}
	}
	return t
}

// associative makes a list a set or a map, if its items allow that.
func (r *randomAPI) associative(t randomType) randomType {
	isScalar := func(t randomType) bool { return t.json == "string" || t.json == "integer" }
	key := slices.IndexFunc(t.elem.fields, func(f randomField) bool { return f.required && isScalar(f.randomType) })
	identity := func(item any) any { return item }
	switch {
	case isScalar(*t.elem):
		r.printf("// +listType=set\n")
	case key >= 0:
		r.printf("// +listType=map\n// +listMapKey=%q\n", t.elem.fields[key].key)
		identity = func(item any) any { return item.(tree)[t.elem.fields[key].key] }
	default:
		return t
	}
	draw := t.draw
	t.merges = true
	t.draw = func(r *randomAPI) any {
		return slices.CompactFunc(draw(r).([]any), func(a, b any) bool { return identity(a) == identity(b) })
	}
	return t
}

// defaulted gives an optional field a default. Its values then always have it set, and not to what Go would leave out.
func (r *randomAPI) defaulted(f randomField) randomField {
	samples := slices.DeleteFunc(slices.Clone(f.samples), func(v any) bool {
		return slices.Contains([]string{`""`, "0", "false", "{}", `"0"`, `"0s"`}, jsonText(v))
	})
	if len(samples) == 0 {
		return f
	}
	r.printf("// +default=%s\n", jsonText(pick(r, samples...)))
	f.optional = false
	if !strings.HasPrefix(f.goType, "*") {
		f.samples = samples
	}
	return f
}
