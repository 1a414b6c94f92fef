package project

import (
	"strings"
	"testing"
)

func TestName(t *testing.T) {
	for importPath, want := range map[string]string{
		"example.com/My_Shop.go/v2":                     "my-shop-go",
		"example.com/kube":                              "kube-operator",
		"example.com/___":                               "operator",
		"example.com/" + strings.Repeat("a", 39) + "-b": strings.Repeat("a", 39),
	} {
		if got := (Paths{ImportPath: importPath}).Name(); got != want {
			t.Errorf("the name of %s is %q, want %q", importPath, got, want)
		}
	}
}
