package moddiff

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestDescribe(t *testing.T) {
	const before = `module example.com/shop
go 1.26
require (
	example.com/kept v1.0.0 // indirect
	example.com/raised v1.0.0 // indirect
)`
	const after = `module example.com/shop
go 1.26.0
require (
	example.com/direct v1.0.0
	example.com/kept v1.0.0
	example.com/one v1.0.0 // indirect
	example.com/raised v1.1.0 // indirect
	example.com/two v1.0.0 // indirect
	k8s.io/api v0.36.1 // indirect
)
replace example.com/direct => ./direct
tool example.com/direct/cmd`
	want := []string{
		"changed go from 1.26 to 1.26.0",
		"added example.com/direct v1.0.0",
		"changed example.com/raised from v1.0.0 to v1.1.0",
		"added k8s.io/api v0.36.1",
		"added replace example.com/direct => ./direct",
		"added tool example.com/direct/cmd",
		"added 2 indirect requirements",
	}
	if diff := cmp.Diff(want, Describe([]byte(before), []byte(after))); diff != "" {
		t.Error(diff)
	}
	if lines := Describe([]byte("skip: [crd]\n"), []byte("skip: [rbac]\n")); lines != nil {
		t.Errorf("a YAML file is described as %q", lines)
	}
}
