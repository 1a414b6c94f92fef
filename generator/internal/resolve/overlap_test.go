package resolve

import "testing"

func TestWhichSelectorsExcludeEachOther(t *testing.T) {
	for both, want := range map[string]bool{
		"":                               true,
		"tier=gold,zone=a":               true,
		"tier!=gold,tier!=tin":           true,
		"tier,tier notin (gold)":         true,
		"tier in (a,b),tier in (b,c)":    true,
		"size>1,size<5":                  true,
		"tier=gold,tier=tin":             false,
		"tier=gold,tier!=gold":           false,
		"tier,!tier":                     false,
		"tier in (a,b),tier notin (a,b)": false,
	} {
		if got := satisfiable(labelRules(both)); got != want {
			t.Errorf("an object can have the labels %q: %v", both, got)
		}
	}
	for both, want := range map[string]bool{
		"metadata.name!=a,metadata.name!=b": true,
		"metadata.name=a,spec.nodeName=b":   true,
		"metadata.name=a,metadata.name=b":   false,
		"spec.nodeName=,spec.nodeName!=":    false,
	} {
		if got := satisfiable(fieldRules(both)); got != want {
			t.Errorf("an object can have the fields %q: %v", both, got)
		}
	}
}
