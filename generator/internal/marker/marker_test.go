package marker

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
	crdmarkers "sigs.k8s.io/controller-tools/pkg/crd/markers"
	"sigs.k8s.io/controller-tools/pkg/markers"
)

func TestCatalogHasControllerToolsMarkers(t *testing.T) {
	places := map[markers.TargetType]Target{markers.DescribesPackage: Package, markers.DescribesType: Type | Kind, markers.DescribesField: Field}
	for _, def := range crdmarkers.AllDefinitions {
		refusedThere := def.Name == "k8s:enum" && def.Target == markers.DescribesField
		if e := Lookup("+" + def.Name); e == nil || !e.Targets.Has(places[def.Target]) && !refusedThere {
			t.Errorf("the catalog lacks +%s on a %s", def.Name, def.Target)
		}
	}
}

func TestExamplesParse(t *testing.T) {
	for _, e := range All() {
		if found := Lookup(e.Usage()); found != e {
			t.Errorf("%s is looked up as %v", e.Usage(), found)
		}
		if _, fault := e.Parse(e.Usage()); fault != nil {
			t.Errorf("%s: %s", e.Usage(), fault.Message)
		}
	}
}

func TestMisspeltMarkersGetSuggestions(t *testing.T) {
	for text, want := range map[string]string{
		"+kubebuilder:validation:enum=a;b":        "+kubebuilder:validation:Enum",
		"+kubebuilder:validation:optional":        "+kubebuilder:validation:Optional",
		"+kubebuilder:validation:MaxLenght=3":     "+kubebuilder:validation:MaxLength",
		"+kubebuilder:validations:Minimum=3":      "+kubebuilder:validation:Minimum",
		"+kubebuilder:validation:Items:Enum=a":    "+kubebuilder:validation:items:Enum",
		"+kubebuilder:validation:default=3":       "+kubebuilder:default",
		"+kubebuilder:validation:Default:=3":      "+kubebuilder:default",
		"+kubebuilder:validation:Nullable":        "+nullable",
		"+kubebuilder:validation:listType=map":    "+listType",
		"+kubebuilder:validation:Max=3":           "+kubebuilder:validation:Maximum",
		"+kubebuilder:validation:Minimum:1":       "+kubebuilder:validation:Minimum=1",
		"+kubebuilder:validation:Minimum = 1":     "+kubebuilder:validation:Minimum=1",
		"+kubebuilder:validation:Minimum 1":       "+kubebuilder:validation:Minimum=1",
		"+kubebuilder:validation:xvalidation:a=b": "+kubebuilder:validation:XValidation",
		"+kubebuilder:Enum=a":                     "+kubebuilder:validation:Enum",
		"+kubebuilder: validation:Enum=a":         "+kubebuilder:validation:Enum",
		"+kubebuilder.validation.Enum=a":          "+kubebuilder:validation:Enum",
		"+validation:Enum=a":                      "+kubebuilder:validation:Enum",
		"+kubebuiler:validation:Enum=a":           "+kubebuilder:validation:Enum",
		"+Kubebuilder:object:root=true":           "+kubebuilder:object:root",
		"+ kubebuilder:object:root=true":          "+kubebuilder:object:root",
		"+kubebuilder:subresources:status":        "+kubebuilder:subresource:status",
		"+kubebuilder:storageVersion":             "+kubebuilder:storageversion",
		"+kubebuilder:printColumn:name=a":         "+kubebuilder:printcolumn",
		"+kubebuilder:resources:scope=Cluster":    "+kubebuilder:resource",
		"+kubebuilder:rabc:groups=a":              "+kubebuilder:rbac",
		"+genclient:nonnamespaced":                "+genclient:nonNamespaced",
		"+genClient":                              "+genclient",
		"+gen-client":                             "+genclient",
		"+groupname=a.io":                         "+groupName",
		"+k8s:deepcopy-gen:interface=a.B":         "+k8s:deepcopy-gen:interfaces",
		"+k8s:deepcopygen=package":                "+k8s:deepcopy-gen",
		"+ctrlgn:controller":                      "+ctrlgen:controller",
		"+Optional":                               "+optional",
		"+optinal":                                "+optional",
		"+ optional":                              "+optional",
		"+listMapKeys=name":                       "+listMapKey",
		"+listtype=map":                           "+listType",
		"+listType:map":                           "+listType=map",
		"+kubebuilder:validation:NoSuchThing=1":   "",
	} {
		guess, misspelt := Misspelt(text, All())
		if Lookup(text) != nil || !misspelt || guess.Spelling != want {
			t.Errorf("%s: misspelt %v, suggestion %q, want %q", text, misspelt, guess.Spelling, want)
		}
	}
}

func TestSuggestionsKeepTheValue(t *testing.T) {
	for text, want := range map[string]string{
		"+kubebuilder:default:75":                    "+kubebuilder:default=75",
		"+kubebuilder:deflaut:-2.5":                  "+kubebuilder:default=-2.5",
		`+kubebuilder:default:"a: b"`:                `+kubebuilder:default="a: b"`,
		"+kubebuilder:default = {a: 1}":              "+kubebuilder:default={a: 1}",
		"+kubebuilder:default:.5":                    "+kubebuilder:default=.5",
		"+kubebuilder:validation:Maximum 7":          "+kubebuilder:validation:Maximum=7",
		"+kubebuilder:validation:Enum:on;off":        "+kubebuilder:validation:Enum=on;off",
		"+kubebuilder:validation:Pattern:^a=b$":      "+kubebuilder:validation:Pattern=^a=b$",
		"+kubebuilder:object:root:false":             "+kubebuilder:object:root=false",
		"+kubebuilder:resource:scope:Namespaced":     "+kubebuilder:resource:scope=Namespaced",
		"+kubebuilder:resource path=gnus":            "+kubebuilder:resource:path=gnus",
		"+genclient:onlyVerbs:get,list":              "+genclient:onlyVerbs=get,list",
		"+listType:set":                              "+listType=set",
		"+groupName = zoo.example.org":               "+groupName=zoo.example.org",
		"+kubebuilder:validation:items:MaxLength: 4": "+kubebuilder:validation:items:MaxLength=4",
	} {
		if guess, _ := Misspelt(text, All()); guess.Spelling != want {
			t.Errorf("%s: got %q, want %q", text, guess.Spelling, want)
		}
	}
}

func TestOtherToolsMarkersAndProseAreLeftAlone(t *testing.T) {
	for text := range strings.Lines(`+build linux
+kubebuilder:scaffold:imports
+kubebuilder:docs-gen:collapse=Imports
+kubebuilder:conversion:hub
+operator-sdk:csv:customresourcedefinitions:type=spec
+k8s:conversion-gen=example.com/internal
+k8s:defaulter-gen=TypeMeta
+k8s:openapi-gen=true
+k8s:protobuf-gen=package
+k8s:validation-gen=*
+k8s:prerelease-lifecycle-gen:introduced=1.19
+k8s:maxLength=3
+k8s:minLength=3
+k8s:minItems=3
+k8s:maxProperties=3
+k8s:format=k8s-short-name
+k8s:beta(since: "1.37")=+k8s:optional
+k8s:optional # for now
+k8s:unique=set
+k8s:update=NoModify
+protobuf=false
+protobuf.nullable=true
+patchMergeKey=name
+patchStrategy=merge
+featureGate=Foo
+enum
+union
+unionDiscriminator
+oneOf=Kind
+listKey=name
+deprecated
+domain=example.com
+gencrdrefdocs:force
+genreconciler
+genduck
+gengo:output
+goctrl:generate
+openshift:enable:FeatureGate=Foo
+crossplane:generate:reference:type=Foo
+versionNumber=3
+ optional fields are left out
+optional, unless the mode is strict
+kubebuilder:validation:Enum cannot be used on this type
+kubebuilder:rbac markers say what the controller may do
+1 for each replica
+-----+-----+
+Inf
++ is an operator`) {
		if guess, misspelt := Misspelt(strings.TrimSpace(text), All()); misspelt {
			t.Errorf("%s is taken for %q", strings.TrimSpace(text), guess.Spelling)
		}
	}
}

func TestNoTextPanics(t *testing.T) {
	entries := All()
	pieces := rapid.SampledFrom([]string{"=", ":", ",", ";", "{", "}", `"`, "`", "a", "1", "-", ".", " ", "rule", "\\", "é", "true", "[", "'"})
	rapid.Check(t, func(t *rapid.T) {
		text := "+" + rapid.SampledFrom(entries).Draw(t, "entry").Name + strings.Join(rapid.SliceOfN(pieces, 0, 8).Draw(t, "rest"), "")
		if e := Lookup(text); e == nil {
			Misspelt(text, entries)
		} else if _, fault := e.Parse(text); fault != nil && (fault.Remedy == "" || strings.Contains(fault.Message, "<input>")) {
			t.Fatalf("%s: %+v", text, fault)
		}
	})
}
