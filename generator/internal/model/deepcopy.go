package model

import (
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/load"
)

// RuntimeObject is the interface of everything that a scheme holds.
const RuntimeObject = "k8s.io/apimachinery/pkg/runtime.Object"

// DeepCopyInterfaces returns the interfaces, as "import/path.Name", that markers ask a DeepCopy<Name> method for.
func DeepCopyInterfaces(decl *load.TypeDecl) []string {
	var names []string
	for _, m := range decl.Markers.Named("k8s:deepcopy-gen:interfaces") {
		for name := range strings.SplitSeq(m.Value(), ",") {
			name = strings.TrimSpace(name)
			if strings.Contains(name, ".") {
				names = append(names, name)
			}
		}
	}
	return names
}

// DeepCopiesByValue reports whether those methods are to have a value receiver.
func DeepCopiesByValue(decl *load.TypeDecl) bool {
	return decl.Markers.On("k8s:deepcopy-gen:nonpointer-interfaces")
}

// The markers of the two dialects that turn deep copies on or off.
const kubebuilderCopy, gengoCopy = "kubebuilder:object:generate", "k8s:deepcopy-gen"

// WantsDeepCopy reports whether a type asks for deep copy methods, and whether it says anything about them.
func WantsDeepCopy(decl *load.TypeDecl) (wants, says bool) {
	return decl.Markers.Switch(kubebuilderCopy, gengoCopy)
}

// WantsDeepCopies reports whether the package asks for deep copy methods on all its types.
func (p *Package) WantsDeepCopies() bool { return p.Markers.On(kubebuilderCopy, gengoCopy) }

// AsksForDeepCopies reports whether a marker in a package of the project asks for deep copy methods on any type.
func (p *Package) AsksForDeepCopies() bool {
	return p.Local && slices.ContainsFunc(p.Decls, func(decl *load.TypeDecl) bool {
		wants, says := WantsDeepCopy(decl)
		return wants || slices.Contains(p.Objects, decl) || !says && p.WantsDeepCopies()
	})
}
