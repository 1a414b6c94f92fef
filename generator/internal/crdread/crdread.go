// Package crdread reads CustomResourceDefinitions from YAML and JSON as people have it, and keeps their positions.
package crdread

import (
	"cmp"
	"reflect"
	"runtime"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/sync/errgroup"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/yamlnode"
)

// CRD is one definition, as apiextensions.k8s.io/v1 with the API server's defaults. Its names are valid, and each of
// its versions has a structural schema. Of its metadata it holds the name and the annotations that the server needs.
type CRD struct {
	*apiextensionsv1.CustomResourceDefinition
	// StoredVersions are those in the status of a definition that was taken from a cluster.
	StoredVersions []string

	file string
	node *yaml.Node
}

// Read returns the definitions in the sources, sorted by group and kind, each once. Other resources are skipped.
// A definition with an error is reported and left out. It is an error if the sources hold no definition at all.
func Read(sources []Source, diags *diag.List) []*CRD {
	readers := make([]*reader, len(sources))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, source := range sources {
		readers[i] = &reader{file: source.Name, diags: diags}
		group.Go(diag.Guard(func() error {
			readers[i].read(source.Data)
			return nil
		}))
	}
	if err := group.Wait(); err != nil {
		diags.Errorf(diag.Position{}, "%v", err)
		return nil
	}

	var crds []*CRD
	failed := false
	for _, r := range readers {
		crds = append(crds, r.crds...)
		failed = failed || r.errors > 0
	}
	if len(crds) == 0 && !failed {
		for _, source := range sources {
			diags.Errorf(diag.Position{Filename: source.Name, Line: 1, Column: 1}, "no CustomResourceDefinition found").
				Fix("name a file that holds one; `kubectl get crd NAME -o yaml` prints it from a cluster")
		}
	}
	return distinct(crds, diags)
}

// distinct drops repeats, and reports definitions that cannot be installed side by side.
func distinct(crds []*CRD, diags *diag.List) []*CRD {
	slices.SortStableFunc(crds, func(a, b *CRD) int {
		return cmp.Or(
			strings.Compare(a.Spec.Group, b.Spec.Group),
			strings.Compare(a.Spec.Names.Kind, b.Spec.Names.Kind),
			strings.Compare(a.file, b.file),
		)
	})
	var out []*CRD
	owners := map[[3]string]*CRD{}
next:
	for _, crd := range crds {
		group, names := crd.Spec.Group, crd.Spec.Names
		if first := owners[[3]string{group, "kind", names.Kind}]; first != nil && first.Spec.Names.Kind == names.Kind {
			if !sameDefinition(first, crd) {
				diags.Errorf(crd.Pos(), "%s.%s has a different definition at %s",
					names.Kind, group, diags.Show(first.Pos())).
					Fix("keep one of the two among the inputs")
			}
			continue
		}
		claims := [][3]string{{group, "kind", names.Kind}, {group, "kind", names.ListKind}, {group, "plural", names.Plural}}
		for _, claim := range claims {
			if first := owners[claim]; first != nil {
				diags.Errorf(crd.Pos("spec", "names"), "the %s %q is also used by %s at %s",
					claim[1], claim[2], first.Spec.Names.Kind, diags.Show(first.Pos("spec", "names"))).
					Fix("an API server accepts only one of them: rename one, or keep one among the inputs")
				continue next
			}
		}
		for _, claim := range claims {
			owners[claim] = crd
		}
		out = append(out, crd)
	}
	return out
}

// sameDefinition ignores how versions are converted, which installers fill in for each cluster.
func sameDefinition(a, b *CRD) bool {
	x, y := a.Spec, b.Spec
	x.Conversion, y.Conversion = nil, nil
	return reflect.DeepEqual(x, y)
}

// reader reads one source.
type reader struct {
	file   string
	diags  *diag.List
	errors int
	crds   []*CRD
}

func (r *reader) pos(n *yaml.Node) diag.Position {
	return diag.Position{Filename: r.file, Line: n.Line, Column: n.Column}
}

func (r *reader) errorf(pos diag.Position, format string, args ...any) *diag.Diagnostic {
	r.errors++
	return r.diags.Errorf(pos, format, args...)
}

func (r *reader) read(data []byte) {
	text, ok := r.text(data)
	if !ok {
		return
	}
	docs, ok := r.parse(text)
	if !ok || !r.withinLimits(docs) {
		return
	}
	for _, doc := range docs {
		r.resource(doc, nil)
	}
}

const (
	crdKind    = "CustomResourceDefinition"
	apiV1      = "apiextensions.k8s.io/v1"
	apiV1beta1 = "apiextensions.k8s.io/v1beta1"
)

// resource reads a document, or an item of a list. Items of a typed list take their type from it.
func (r *reader) resource(n, typedList *yaml.Node) {
	n = yamlnode.Resolve(n)
	if n.Kind == yaml.SequenceNode {
		for _, item := range n.Content {
			r.resource(item, typedList)
		}
		return
	}
	kind, apiVersion := scalar(n, "kind"), scalar(n, "apiVersion")
	if typedList != nil && kind == "" {
		kind, apiVersion = crdKind, cmp.Or(apiVersion, scalar(typedList, "apiVersion"))
	}
	_, items := lookup(n, "items")
	switch {
	case kind == "List" && items != nil:
		r.resource(items, nil)
	case kind == crdKind+"List" && items != nil:
		r.resource(items, n)
	case kind == crdKind && (apiVersion == apiV1 || apiVersion == apiV1beta1):
		r.definition(n, apiVersion == apiV1beta1)
	case kind == crdKind:
		r.errorf(r.pos(find(n, "apiVersion")), "unknown apiVersion %q for a %s", apiVersion, crdKind).Fix("use %s", apiV1)
	case strings.HasPrefix(apiVersion, "apiextensions.k8s.io/") && kind != "ConversionReview" && kind != crdKind+"List":
		r.errorf(r.pos(find(n, "kind")), "unknown kind %q in %s", kind, apiVersion).Fix("use %s", crdKind)
	}
}
