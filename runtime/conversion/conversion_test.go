package conversion_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/ctrlgen/ctrlgen/runtime/controller"
	"github.com/ctrlgen/ctrlgen/runtime/conversion"
	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
	"github.com/ctrlgen/ctrlgen/runtime/internal/serving"
)

func at(path, schema string, keys ...string) conversion.Place {
	return conversion.Place{Path: strings.Split(path, "."), Schema: schema, Keys: keys}
}

const (
	number = `{"type":"integer","maximum":1000}`
	text   = `{"type":"string"}`
	radio  = `{"type":"object","properties":{"band":{"type":"string"},"power":{"type":"integer"}}}`
	// ropes are those of v1.
	ropes = `{"type":"array","items":{"type":"object","properties":{
		"fibre":{"type":"string","default":"hemp"},
		"end":{"type":"object","properties":{"whipped":{"type":"boolean","default":true}}}}}}`
)

// ships has the hub v2. v1 and v3 have a mast, which that lacks.
func ships(t *testing.T) serving.Conversion {
	hubs := func(path, schema string) conversion.Field { return conversion.Field{Hub: at(path, schema)} }
	mast := conversion.Field{Spoke: at("spec.mast", text)}
	minutes := conversion.FuncsOf(func(minutes uint8) int { return 60 * int(minutes) }, func(seconds int) uint8 {
		if seconds == 13 {
			panic("unlucky")
		}
		return uint8(seconds / 60)
	})
	third := conversion.Spoke{Name: "v3", Fields: []conversion.Field{mast}}
	return declare(t, third, conversion.Spoke{Name: "v1", Fields: []conversion.Field{
		mast,
		{Spoke: at("spec.title", ""), Hub: at("spec.name", "")},
		{Spoke: at("spec.band", ""), Hub: at("spec.radio.channel", "")},
		hubs("spec.radio", radio),
		hubs("spec.hull.depth", number),
		hubs("status.speed", number),
		{Spoke: at("spec.minutes", number), Hub: at("spec.seconds", number), Funcs: minutes},
		{Spoke: at("spec.crew", "", "id"), Hub: at("spec.crew", "", "id"), Items: []conversion.Field{hubs("[].rank", text)}},
		{Spoke: at("spec.ropes", ropes), Hub: at("spec.ropes", ""), Items: []conversion.Field{hubs("[].knot", text)}},
		{Spoke: at("spec.holds", ""), Hub: at("spec.holds", ""), Items: []conversion.Field{hubs("[].lock", text)}},
	}})
}

func declare(t *testing.T, spokes ...conversion.Spoke) serving.Conversion {
	g, err := controller.NewGroup(&rest.Config{}, controller.GroupOptions{})
	must(t, err)
	must(t, conversion.Declare(g, conversion.Spec{
		Group: "sea.example.com", Kind: "Ship", Resource: "ships", Hub: "v2", StatusSubresource: true, Spokes: spokes,
	}))
	return serving.Of(g).Conversions[0]
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func parse(t *testing.T, fields string) jsontree.Object {
	t.Helper()
	encoded, err := yaml.YAMLToJSON([]byte("{" + fields + "}"))
	must(t, err)
	tree, err := jsontree.Parse(encoded)
	must(t, err)
	return tree
}

func ship(t *testing.T, version, fields string) jsontree.Object {
	t.Helper()
	return parse(t, "apiVersion: sea.example.com/"+version+", kind: Ship, metadata: {name: a}, "+fields)
}

func convert(t *testing.T, c serving.Conversion, obj jsontree.Object, version string) jsontree.Object {
	t.Helper()
	converted, err := c.Convert(t.Context(), runtime.DeepCopyJSON(obj), version)
	must(t, err)
	return converted
}

func same(t *testing.T, got, want any) {
	t.Helper()
	if difference := cmp.Diff(want, got); difference != "" {
		t.Errorf("-want +got:\n%s", difference)
	}
}

func TestG19AnEditThroughAnotherVersionLosesNothingElse(t *testing.T) {
	c := ships(t)
	for name, step := range map[string]struct{ hub, shown, edited, want string }{
		"a rename":           {`name: a`, `title: a`, `title: b`, `name: b`},
		"zero and absent":    {`name: "", hull: {depth: 0}`, `title: "", hull: {}`, `hull: {}`, `hull: {depth: 0}`},
		"a removed parent":   {`hull: {depth: 1}`, `hull: {}`, `title: a`, `name: a`},
		"a move":             {`radio: {channel: x}`, `band: x`, `title: a`, `name: a`},
		"a move beside kept": {`radio: {channel: x, power: 1}`, `band: x`, `band: z`, `radio: {channel: z, power: 1}`},
		"an empty struct":    {`radio: {}`, ``, `title: a`, `name: a, radio: {}`},
		"an inexact value":   {`seconds: 90`, `minutes: 1`, `minutes: 1, title: a`, `seconds: 90, name: a`},
		"that, edited":       {`seconds: 90`, `minutes: 1`, `minutes: 2`, `seconds: 120`},
		"that, removed":      {`seconds: 90`, `minutes: 1`, `title: a`, `name: a`},
		"a keyed list":       {`crew: [{id: a, rank: x}, {id: b, rank: z}]`, `crew: [{id: a}, {id: b}]`, `crew: [{id: c}, {id: b, age: 1}]`, `crew: [{id: c}, {id: b, age: 1, rank: z}]`},
		"a reordered list":   {`ropes: [{l: 1, knot: x}, {l: 2}]`, `ropes: [{l: 1}, {l: 2}]`, `ropes: [{l: 3}, {l: 2}, {l: 1}]`, `ropes: [{l: 3}, {l: 2}, {l: 1, knot: x}]`},
		"an edited twin":     {`ropes: [{l: 1, knot: x}, {l: 1}]`, `ropes: [{l: 1}, {l: 1}]`, `ropes: [{l: 2}, {l: 1}]`, `ropes: [{l: 2, knot: x}, {l: 1}]`},
		"a removed item":     {`ropes: [{l: 1, knot: x}, {l: 2}]`, `ropes: [{l: 1}, {l: 2}]`, `ropes: [{l: 2}]`, `ropes: [{l: 2}]`},
		"defaults, and an added item": {
			`ropes: [{l: 1, knot: x}, {l: 2, knot: z}]`, `ropes: [{l: 1}, {l: 2}]`,
			`ropes: [{l: 1, fibre: hemp}, {l: 2, fibre: hemp}, {l: 3, fibre: hemp}]`,
			`ropes: [{l: 1, fibre: hemp, knot: x}, {l: 2, fibre: hemp, knot: z}, {l: 3, fibre: hemp}]`,
		},
		"defaults, and a swap": {
			`ropes: [{l: 1, knot: x}, {l: 2, knot: z}]`, `ropes: [{l: 1}, {l: 2}]`,
			`ropes: [{l: 2, fibre: hemp}, {l: 1, fibre: hemp}]`,
			`ropes: [{l: 2, fibre: hemp, knot: z}, {l: 1, fibre: hemp, knot: x}]`,
		},
		"a typed client's zeros, and the defaults in them": {
			`ropes: [{l: 1, knot: x}]`, `ropes: [{l: 1}]`,
			`ropes: [{l: 2}, {l: 1, w: 0, tag: {text: ""}, end: {whipped: true}}]`,
			`ropes: [{l: 2}, {l: 1, w: 0, tag: {text: ""}, end: {whipped: true}, knot: x}]`,
		},
		"a zero that is not the default": {
			`ropes: [{end: {whipped: false}, knot: x}, {knot: z}]`, `ropes: [{end: {whipped: false}}, {}]`,
			`ropes: [{}, {end: {whipped: false}}]`,
			`ropes: [{knot: z}, {end: {whipped: false}, knot: x}]`,
		},
		"the values of a map": {`holds: {a: {lock: x}, b: {lock: z}}`, `holds: {a: {}, b: {}}`, `holds: {b: {}, c: {}}`, `holds: {b: {lock: z}, c: {}}`},
	} {
		t.Run(name, func(t *testing.T) {
			hub := ship(t, "v2", "spec: {"+step.hub+"}")
			old := convert(t, c, hub, "v1")
			same(t, old["spec"], parse(t, step.shown))
			same(t, convert(t, c, old, "v2"), hub)
			old["spec"] = parse(t, step.edited)
			same(t, convert(t, c, old, "v2"), ship(t, "v2", "spec: {"+step.want+"}"))
		})
	}
}

func TestG19VersionsShareAFieldThatTheHubLacks(t *testing.T) {
	c := ships(t)
	third := convert(t, c, ship(t, "v1", `spec: {mast: oak}`), "v3")
	same(t, third, ship(t, "v3", `spec: {mast: oak}`))
	same(t, convert(t, c, convert(t, c, third, "v2"), "v1"), ship(t, "v1", `spec: {mast: oak}`))
}

func TestG19AValueThatAFunctionCannotTakeIsKept(t *testing.T) {
	c, old := ships(t), ship(t, "v1", `spec: {minutes: 300}`)
	hub := convert(t, c, old, "v2")
	same(t, hub["spec"], jsontree.Object{})
	same(t, convert(t, c, hub, "v1"), old)
}

func TestG19ANilResultOfAFunctionIsAnAbsentField(t *testing.T) {
	words := conversion.FuncsOf(func(words []string) string { return strings.Join(words, " ") }, func(line string) []string {
		return slices.Collect(strings.FieldsSeq(line))
	})
	c := declare(t, conversion.Spoke{Name: "v1", Fields: []conversion.Field{
		{Spoke: at("spec.motto", `{"type":"array","items":`+text+`}`), Hub: at("spec.motto", text), Funcs: words},
	}})
	hub := ship(t, "v2", `spec: {motto: " "}`)
	old := convert(t, c, hub, "v1")
	same(t, old["spec"], jsontree.Object{})
	same(t, convert(t, c, old, "v2"), hub)
}

func TestG19AStructThatOnlyTheHubHasKeepsAllThatLiesInIt(t *testing.T) {
	const box = `{"type":"object","required":["lid"],"properties":{"lid":{"type":"string","nullable":true},"size":{"type":"integer"}}}`
	small := conversion.FuncsOf(func(n uint8) uint8 { return n }, func(n uint8) uint8 { return n / 2 * 2 })
	c := declare(t, conversion.Spoke{Name: "v1", Fields: []conversion.Field{
		{Hub: at("spec.box", box)},
		{Hub: at("spec.radio", radio)},
		{Spoke: at("spec.mast", ""), Hub: at("spec.radio.mast", "")},
		{Hub: at("spec.radio.mast.height", number)},
		{Spoke: at("spec.volts", number), Hub: at("spec.radio.volts", number), Funcs: small},
		{Spoke: at("spec.wires", ""), Hub: at("spec.radio.wires", ""), Items: []conversion.Field{{Hub: at("[].knot", text)}}},
	}})
	for _, spec := range []string{
		`radio: {power: 1, mast: {wood: oak, height: 2}}`,
		`radio: {mast: {height: 2}}`,
		`radio: {power: 1, volts: 3, wires: [{knot: x}]}`,
		`radio: {power: 1, volts: 300}`,
		`radio: {volts: 300}`,
		`box: {lid: null, size: 1}`,
	} {
		t.Run(spec, func(t *testing.T) {
			hub := ship(t, "v2", "spec: {"+spec+"}")
			same(t, convert(t, c, convert(t, c, hub, "v1"), "v2"), hub)
		})
	}
}

func TestG19ARoundedValueGoesBackOnlyToItsOwnVersion(t *testing.T) {
	size := func(toHub, fromHub func(int) int) []conversion.Field {
		return []conversion.Field{{Spoke: at("spec.size", number), Hub: at("spec.size", number), Funcs: conversion.FuncsOf(toHub, fromHub)}}
	}
	larger, smaller := func(n int) int { return n / 1000 }, func(n int) int { return n * 1000 }
	c := declare(t, conversion.Spoke{Name: "v1", Fields: size(smaller, larger)}, conversion.Spoke{Name: "v3", Fields: size(larger, smaller)})
	third := ship(t, "v3", `spec: {size: 500}`)
	hub := convert(t, c, convert(t, c, third, "v1"), "v2")
	same(t, hub["spec"], parse(t, `size: 0`))
	same(t, convert(t, c, hub, "v3"), third)
}

func TestG19AForgedLeftoverFailsNeitherAFunctionNorTheServer(t *testing.T) {
	const resources = `{"type":"array","items":{"type":"object","x-kubernetes-embedded-resource":true,"x-kubernetes-preserve-unknown-fields":true}}`
	cargo := declare(t, conversion.Spoke{Name: "v1", Fields: []conversion.Field{{Hub: at("spec.cargo", resources)}}})
	for _, step := range []struct {
		c                      serving.Conversion
		spec, key, value, want string
	}{
		{ships(t), `minutes: 1`, "seconds-original", `13`, `seconds: 60`},
		{ships(t), ``, "seconds-original", `13`, ``},
		{cargo, ``, "cargo", `[{"apiVersion":"v1","kind":"Pod"}]`, `cargo: [{apiVersion: v1, kind: Pod}]`},
		{cargo, ``, "cargo", `[{"apiVersion":"v1","kind":null}]`, ``},
		{cargo, ``, "cargo", `[{"apiVersion":"v1","kind":"Pod","metadata":{"labels":1}}]`, ``},
	} {
		old := ship(t, "v1", "spec: {"+step.spec+"}")
		forged := fmt.Sprintf(`{"format":1,"version":"v2","path":["spec",%q],"value":%s}`, step.key, step.value)
		jsontree.Member(old, "metadata")["annotations"] = jsontree.Object{"leftovers.ctrlgen.dev/x": forged}
		same(t, convert(t, step.c, old, "v2"), ship(t, "v2", "spec: {"+step.want+"}"))
	}
}

func TestLeftoversStoredOnObjects(t *testing.T) {
	c := ships(t)
	hub := ship(t, "v2", `status: {speed: 3},
		spec: {seconds: 90, radio: {band: a, power: 1}, crew: [{id: a, rank: x}], ropes: [{l: 1, w: 0, fibre: hemp, knot: z}]}`)
	stored := ship(t, "v1", `spec: {minutes: 1, crew: [{id: a}], ropes: [{l: 1, w: 0, fibre: hemp}]},
		status: {conversionLeftovers: '[{"format":1,"version":"v2","path":["status","speed"],"value":3}]'}`)
	jsontree.Member(stored, "metadata")["annotations"] = jsontree.Object{
		"leftovers.ctrlgen.dev/v2.spec.seconds-original": `{"format":1,"version":"v2","path":["spec","seconds-original"],"value":90}`,
		"leftovers.ctrlgen.dev/v2.spec.radio.band":       `{"format":1,"version":"v2","path":["spec","radio","band"],"value":"a"}`,
		"leftovers.ctrlgen.dev/v2.spec.radio.power":      `{"format":1,"version":"v2","path":["spec","radio","power"],"value":1}`,
		"leftovers.ctrlgen.dev/v2.spec.crew":             `{"format":1,"version":"v2","path":["spec","crew"],"value":{"0/1/1/0eb5b8d6f81b":{"[]":{"rank":"x"}}}}`,
		"leftovers.ctrlgen.dev/v2.spec.ropes":            `{"format":1,"version":"v2","path":["spec","ropes"],"value":{"0/1/1/143265dd63e9":{"[]":{"knot":"z"}}}}`,
	}
	same(t, convert(t, c, hub, "v1"), stored)
	same(t, convert(t, c, stored, "v2"), hub)
}

func TestG19ForgedLeftoversRestoreOnlyWhatIsAllowed(t *testing.T) {
	c := ships(t)
	record := func(path, value string) string {
		return fmt.Sprintf(`{"format":1,"version":"v2","path":["%s"],"value":%s}`, strings.ReplaceAll(path, ".", `","`), value)
	}
	for forged, want := range map[string]string{
		record("spec.hull.depth", "7"):                        `hull: {depth: 7}`,
		record("spec.hull.depth", "1001"):                     `hull: {}`,
		record("spec.hull.depth", `"deep"`):                   `hull: {}`,
		record("spec.name", `"x"`):                            `hull: {}`,
		record("spec.hull", `{"width":1}`):                    `hull: {}`,
		record("spec.radio", `{"channel":"x","power":1}`):     `hull: {}, radio: {power: 1}`,
		record("spec.seconds-original", "90"):                 `hull: {}`,
		record("spec", "1"):                                   `hull: {}`,
		record("spec.crew", `{"-1/0/0/x":{"[]":{"rank":1}}}`): `hull: {}`,
		record("status.speed", "9"):                           `hull: {}`,
		record("status", `{"speed":9}`):                       `hull: {}`,
	} {
		old := ship(t, "v1", `spec: {hull: {}, crew: []}, status: {}`)
		jsontree.Member(old, "metadata")["annotations"] = jsontree.Object{"leftovers.ctrlgen.dev/x": forged}
		t.Run(forged, func(t *testing.T) {
			same(t, convert(t, c, old, "v2"), ship(t, "v2", "status: {}, spec: {crew: [], "+want+"}"))
		})
	}
	for _, unread := range []string{"{", "null", `{"format":2}`, `{"format":1,"path":[]}`} {
		old := ship(t, "v1", `status: {conversionLeftovers: "[1"}`)
		jsontree.Member(old, "metadata")["annotations"] = jsontree.Object{"leftovers.ctrlgen.dev/x": unread}
		hub := convert(t, c, old, "v2")
		same(t, []any{hub["metadata"], hub["status"]}, []any{old["metadata"], jsontree.Object{}})
	}
}

func TestLeftoversThatDoNotFitFailNoConversion(t *testing.T) {
	c := ships(t)
	hub := ship(t, "v2", `spec: {radio: {power: 1, band: `+strings.Repeat("x", 256<<10)+`}}`)
	same(t, convert(t, c, convert(t, c, hub, "v1"), "v2"), ship(t, "v2", `spec: {radio: {power: 1}}`))
}

type oldShip struct {
	metav1.ObjectMeta `json:"metadata"`
	Feet              int `json:"feet"`
}

type newShip struct {
	metav1.ObjectMeta `json:"metadata"`
	Inches            int `json:"inches"`
}

func TestMethodsConvertWholeObjects(t *testing.T) {
	c := declare(t, conversion.Spoke{Name: "v1", Methods: conversion.MethodsOf(
		func(old *oldShip, hub *newShip) error { *hub = newShip{old.ObjectMeta, 12 * old.Feet}; return nil },
		func(*oldShip, *newShip) error { return errors.New("no way back") },
	)})
	hub := convert(t, c, ship(t, "v1", "feet: 2"), "v2")
	same(t, hub, ship(t, "v2", "inches: 24"))
	if _, err := c.Convert(t.Context(), hub, "v1"); err == nil || err.Error() != "no way back" {
		t.Errorf("got %v", err)
	}
}

func TestAFailedConversionIsExplained(t *testing.T) {
	var codes []int
	handler := ships(t).Handler(func() func(int, bool) { return func(code int, _ bool) { codes = append(codes, code) } })
	review := func(version, kind, spec string) string {
		return `{"request":{"uid":"u","desiredAPIVersion":"sea.example.com/` + version + `","objects":[
			{"apiVersion":"sea.example.com/v2","kind":"` + kind + `","metadata":{"name":"a","namespace":"n"},"spec":` + spec + `}]}}`
	}
	for body, want := range map[string]string{
		"{":                                    "the body is no ConversionReview",
		"{}":                                   "it has no request",
		strings.Repeat(" ", 7<<20+1):           "the body is over 7 MiB",
		review("v1", "Ship", `null`):           `"spec":null}],"result":{"metadata":{},"status":"Success"}`,
		review("v9", "Ship", `{}`):             `Ship n/a: this manager knows no version \"v9\"`,
		review("v1", "Boat", `{}`):             `this converts Ship of sea.example.com, and not Boat`,
		review("v1", "Ship", `{"seconds":13}`): `Ship n/a: the conversion panicked: unlucky`,
	} {
		reply := httptest.NewRecorder()
		handler.ServeHTTP(reply, httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)))
		if !strings.Contains(reply.Body.String(), want) {
			t.Errorf("got %s, want %s", reply.Body, want)
		}
	}
	slices.Sort(codes)
	same(t, codes, []int{200, 200, 200, 200, 400, 400, 413})
}

func TestASecondMigrateOfACRDDoesNothing(t *testing.T) {
	g, err := controller.NewGroup(&rest.Config{}, controller.GroupOptions{})
	must(t, err)
	for _, crd := range []string{"ships.sea.example.com", "boats.sea.example.com", "ships.sea.example.com"} {
		must(t, conversion.Migrate(g, crd))
	}
	same(t, len(serving.Of(g).LeaderTasks), 2)
}
