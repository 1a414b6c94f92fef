package generator_test

import (
	"path/filepath"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator"
)

// randomKind is a kind of a sound API.
type randomKind struct {
	apiVersion, name string
	spec, status     randomType
	// union holds the keys of the spec of which at most one may be set.
	union []string
	// warnedLines have a marker that must get a warning, there or at its field on the next line.
	warnedLines []int
}

func (k randomKind) isAbout(line int) func(generator.Diagnostic) bool {
	group, _, _ := strings.Cut(k.apiVersion, ".")
	return func(d generator.Diagnostic) bool {
		return strings.Contains(filepath.ToSlash(d.Pos.Filename), "/"+group+"/") && (d.Pos.Line == line || d.Pos.Line == line+1)
	}
}

func (k randomKind) value(r *randomAPI) tree {
	spec := k.spec.value(r).(tree)
	spec[pick(r, k.union...)] = "chosen"
	return tree{"spec": spec, "status": k.status.value(r)}
}

func (k randomKind) forbidden(r *randomAPI) tree {
	object := k.value(r)
	for _, key := range k.union {
		object["spec"].(tree)[key] = "chosen"
	}
	return object
}

// soundKind writes a kind with all verbs. Beside random fields it has those that its own markers name.
func (r *randomAPI) soundKind(apiVersion string) {
	k := randomKind{apiVersion: apiVersion, name: r.name()}
	keys := []string{"plain", "if", "namespace", "x-y", "a__b", "a/b", "true"}
	r.Shuffle(len(keys), func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
	k.union = keys[:2]
	r.printf("\n// +kubebuilder:validation:%s=%q;%q\n", pick(r, "AtMostOneOf", "ExactlyOneOf"), keys[0], keys[1])
	r.printf("type %sSpec struct {\n", k.name)
	r.printf("Either *string ~json:\"%s,omitempty\"~\nOr *string ~json:\"%s,omitempty\"~\n", keys[0], keys[1])
	replicas := randomField{randomType: scalar("int32", "integer", "1, 3"), key: "replicas"}
	note := randomField{randomType: scalar("string", "string", `"a", "b"`), key: "<<", optional: true}
	for _, line := range []string{
		"// +kubebuilder:default=1\nReplicas int32 ~json:\"replicas,omitempty\"~\n",
		"// +k8s:minLength=1\nNote string ~json:\"<<,omitempty\"~\n",
	} {
		k.warnedLines = append(k.warnedLines, 1+strings.Count(r.src.String(), "\n"))
		r.printf("%s", line)
	}
	k.spec = structOf("", append(r.fields(k.name+"Spec"), replicas, note))
	r.printf("}\n\ntype %sStatus struct {\nReplicas int32 ~json:\"replicas,omitempty\"~\n", k.name)
	k.status = structOf("", append(r.fields(k.name+"Status"), replicas))
	r.printf("}\n\n")

	r.printf("// +kubebuilder:printcolumn:name=Replicas,type=integer,JSONPath=.spec.replicas\n")
	r.printf("// +%s\n", pick(r,
		"kubebuilder:object:root=true",
		"kubebuilder:object:root=true\n// +kubebuilder:subresource:status",
		"genclient\n// +genclient:nonNamespaced",
		`genclient
// +kubebuilder:subresource:scale:specpath=.spec.replicas,statuspath=.status.replicas
// +genclient:method=GetScale,verb=get,subresource=scale,result=k8s.io/api/autoscaling/v1.Scale
// +genclient:method=UpdateScale,verb=update,subresource=scale,input=k8s.io/api/autoscaling/v1.Scale,result=k8s.io/api/autoscaling/v1.Scale`,
	))
	r.printf(kindHead+"Spec %[1]sSpec ~json:\"spec\"~\nStatus %[1]sStatus ~json:\"status,omitempty\"~\n}\n", k.name)
	r.list(k.name)
	r.kinds = append(r.kinds, k)
}
