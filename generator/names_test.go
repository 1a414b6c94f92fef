package generator_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ctrlgen/ctrlgen/generator"
)

func packageSource(group string, kinds ...string) []byte {
	src := fmt.Sprintf("// +groupName=%s\npackage v1\n\nimport metav1 \"k8s.io/apimachinery/pkg/apis/meta/v1\"\n", group)
	for _, kind := range kinds {
		src += fmt.Sprintf(`
// +genclient
// +genclient:method=Restart,verb=create,subresource=re-start
// +genclient:method=ApplyMore,verb=apply,subresource=some-more
type %s struct {
	metav1.TypeMeta   ~json:",inline"~
	metav1.ObjectMeta ~json:"metadata,omitempty"~
	Status            string ~json:"status"~
}

type %[1]sList struct {
	metav1.TypeMeta ~json:",inline"~
	metav1.ListMeta ~json:"metadata,omitempty"~
	Items           []%[1]s ~json:"items"~
}
`, kind)
	}
	return []byte(strings.ReplaceAll(src, "~", "`"))
}

// A name that generated code or Go has a use for is fine for a kind, and for a group.
func TestAwkwardNamesCompile(t *testing.T) {
	const module = "example.com/names"
	var kinds []string
	for name := range strings.FieldsSeq(awkwardNames) {
		// The server takes no underscore, and no name that is another kind's singular or plural. New clashes with Index.
		if !strings.Contains(name, "_") && !strings.Contains(" New HTTP Options Errors Strings ", " "+name+" ") {
			kinds = append(kinds, name)
		}
	}
	files := map[string][]byte{"api/kinds/v1/types.go": packageSource("kinds.example.com", kinds...)}
	for label := range strings.FieldsSeq(awkwardLabels) {
		dir := label
		if label == "internal" || label == "vendor" {
			dir += "s"
		}
		files["api/"+dir+"/v1/types.go"] = packageSource(label+".io", "Widget")
	}
	plan, err := generator.Generate(t.Context(), generator.Options{Dir: writeModule(t, module, files)})
	if err != nil {
		t.Fatal(err)
	}
	for _, change := range plan.Changes() {
		files[change.Path] = change.New
	}
	if err := newCompiler(t).check(module, files); err != nil {
		t.Error(err)
	}
}
