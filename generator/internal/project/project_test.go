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
		strings.Replace(crd, "controller-gen", "other", 1):                                 false,
		"{{- if .Values.crds }}\n" + crd + "{{- end }}\n":                                  false,
		`{"kind": "ConfigMap"}` + "\n" + crd:                                               false,
		crd + "---\n# the end\n":                                                           true,
		crd + "---\n" + `{"kind": "ConfigMap"}`:                                            false,
		crd + "  conversion: {{ .Values.conversion }}\n":                                   false,
		crd + "    description: 'as in {{ .Name }}'\n":                                     true,
		"# {{- if .Values.crds }}\n" + crd:                                                 false,
		crd + "# {{- end }}\n":                                                             false,
		strings.Replace(crd, "spec:", "    ca: '{{ .Release.Namespace }}/cert'\nspec:", 1): false,
		strings.Replace(crd, "spec:", "  name: shop-{{ .Release.Name }}\nspec:", 1):        false,
		crd + "--- !!map\nkind: ConfigMap\n":                                               false,
	} {
		if got := IsGeneratedCRD("widgets.yaml", []byte(content)); got != want {
			t.Errorf("got %t for\n%s", got, content)
		}
	}
}

func TestAGlobCoversWhatIsBelowItsMatches(t *testing.T) {
	for pattern, want := range map[string]bool{
		".":                        true,
		"config/[old]":             true,
		"config/*":                 true,
		"config/**":                true,
		"config/*/v1.0/*.yaml":     true,
		"config/*.yaml":            false,
		"config/[old]/v1":          false,
		"config/*/v1.0/*.yaml/any": false,
	} {
		if got := covers(pattern, "config/[old]/v1.0/widgets.yaml"); got != want {
			t.Errorf("got %t for %s", got, pattern)
		}
	}
}

func TestALicenceIsFoundOnEitherSideOfTheHeader(t *testing.T) {
	const header, licence = "# " + GeneratedLine + "\n", "# Copyright The Shop.\n"
	for content, want := range map[string]string{
		header + licence + "---\n":          licence,
		licence + header + "---\n":          licence,
		"\ufeff" + licence + "---\n":        licence,
		header + strings.TrimSpace(licence): licence,
		header + "# A remark.\n---\n":       "",
	} {
		if got := string(LicenceAbove([]byte(content))); got != want {
			t.Errorf("got %q for %q", got, content)
		}
	}
}
