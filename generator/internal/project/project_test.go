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

func TestOnlyAFileThatIsOneGeneratedCRDMayBeReplaced(t *testing.T) {
	const crd = `---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.20.0
spec:
  group: shop.example.com
  names: {kind: Widget}
  versions:
  - name: v1
`
	for content, want := range map[string]bool{
		crd:                   true,
		"# A licence\n" + crd: true,
		strings.Replace(crd, "controller-gen", "other", 1): false,
		"{{- if .Values.crds }}\n" + crd + "{{- end }}\n":  false,
		`{"kind": "ConfigMap"}` + "\n" + crd:               false,
		crd + "---\n# the end\n":                           true,
		crd + "---\n" + `{"kind": "ConfigMap"}`:            false,
		crd + "  conversion: {{ .Values.conversion }}\n":   false,
		crd + "--- !!map\nkind: ConfigMap\n":               false,
	} {
		if got := IsGeneratedCRD("widgets.yaml", []byte(content)); got != want {
			t.Errorf("got %t for\n%s", got, content)
		}
	}
}
