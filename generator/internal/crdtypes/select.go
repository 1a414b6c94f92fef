package crdtypes

import (
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/version"

	"github.com/ctrlgen/ctrlgen/generator/internal/crdread"
	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/internal/shared/config"
)

// kind is one served version of a definition.
type kind struct {
	crd        *crdread.CRD
	index      int
	controller bool
	root       *shape
}

func (k *kind) name() string       { return k.crd.Spec.Names.Kind }
func (k *kind) pos() diag.Position { return k.crd.Pos("spec", "names", "kind") }

func (k *kind) version() *apiextensionsv1.CustomResourceDefinitionVersion {
	return &k.crd.Spec.Versions[k.index]
}

func qualifiedName(crd *crdread.CRD) string { return crd.Spec.Names.Kind + "." + crd.Spec.Group }

// selector is a kind named in ctrlgen.yaml. An empty version stands for all.
type selector struct {
	crd     *crdread.CRD
	version string
}

func (s selector) matches(k *kind) bool {
	return s.crd == k.crd && (s.version == "" || s.version == k.version().Name)
}

// resolveSelector reads Kind or Kind.group, with an optional /version. After an error the selector matches nothing.
func resolveSelector(crds []*crdread.CRD, text config.Text, diags *diag.List) selector {
	name, versionName, _ := strings.Cut(text.Value, "/")
	var found []*crdread.CRD
	var known, ambiguous []string
	for _, crd := range crds {
		if name == crd.Spec.Names.Kind || name == qualifiedName(crd) || name == crd.Name {
			found, ambiguous = append(found, crd), append(ambiguous, qualifiedName(crd))
		}
		if strings.Contains(name, ".") {
			known = append(known, qualifiedName(crd))
		} else {
			known = append(known, crd.Spec.Names.Kind)
		}
	}
	switch {
	case len(found) == 0:
		diags.Errorf(text.Pos, "no CRD among the inputs defines the kind %q", name).Fix("%s", diag.Choose(name, known))
		return selector{}
	case len(found) > 1:
		diags.Errorf(text.Pos, "several groups have the kind %s", name).Fix("use one of: %s", strings.Join(ambiguous, ", "))
		return selector{}
	}
	var served []string
	for _, v := range found[0].Spec.Versions {
		if v.Served {
			served = append(served, v.Name)
		}
	}
	if len(served) == 0 {
		diags.Errorf(text.Pos, "%s serves no version", name).Fix("set served: true on one in its CRD")
		return selector{}
	}
	if versionName != "" && !slices.Contains(served, versionName) {
		diags.Errorf(text.Pos, "%s does not serve the version %q", name, versionName).
			Fix("%s", diag.Choose(versionName, served))
		return selector{}
	}
	return selector{found[0], versionName}
}

// selectKinds returns the versions to generate, and marks those that get a controller.
func selectKinds(crds []*crdread.CRD, cfg config.CRDs, diags *diag.List) []*kind {
	picks := make([]selector, len(cfg.Kinds))
	for i, text := range cfg.Kinds {
		picks[i] = resolveSelector(crds, text, diags)
	}
	var kinds []*kind
	for _, crd := range crds {
		before := len(kinds)
		for i, v := range crd.Spec.Versions {
			k := &kind{crd: crd, index: i}
			if v.Served && (len(picks) == 0 || slices.ContainsFunc(picks, func(s selector) bool { return s.matches(k) })) {
				kinds = append(kinds, k)
			}
		}
		if len(picks) == 0 && len(kinds) == before {
			diags.Warnf(crd.Pos("spec", "versions"), "%s serves no version, so it gets no Go type", qualifiedName(crd)).
				Fix("set served: true on one, or list the other kinds under crds.kinds in %s", config.FileName)
		}
	}
	for _, text := range cfg.Controllers {
		s := resolveSelector(crds, text, diags)
		var best *kind
		for _, k := range kinds {
			if s.matches(k) && (best == nil || preferred(k, best)) {
				best = k
			}
		}
		if best != nil {
			best.controller = true
		} else if s.crd != nil {
			diags.Errorf(text.Pos, "%s is not among the kinds to generate", text.Value).Fix("add it to crds.kinds")
		}
	}
	return kinds
}

// preferred puts the stored version first, and then the most stable and recent.
func preferred(a, b *kind) bool {
	if a.version().Storage != b.version().Storage {
		return a.version().Storage
	}
	return version.CompareKubeAwareVersionStrings(a.version().Name, b.version().Name) > 0
}
