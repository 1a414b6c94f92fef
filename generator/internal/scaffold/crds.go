package scaffold

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/ctrlgen/ctrlgen/generator/internal/crdread"
	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/internal/shared/manifest"
)

// crdDir is below config/crd, where kustomize and the test harness look. It is apart from the CRDs that are generated
// there, which must not become inputs.
const crdDir = "config/crd/source"

// CRDs is the YAML that a project starts from.
type CRDs struct {
	// Files are the copies, and Origins gives each one's source by its path.
	Files   []emit.File
	Origins map[string]string
	// First is the kind that gets the controller: the first one of the first file.
	First Kind
}

// ReadCRDs copies the files that hold CRDs. The paths are absolute. It returns nil after reporting a fault.
func ReadCRDs(paths []string, diags *diag.List) *CRDs {
	var sources []crdread.Source
	for _, name := range paths {
		found, err := crdread.Open(name)
		if errors.Is(err, fs.ErrNotExist) {
			diags.Errorf(diag.Position{Filename: name}, "no such file or folder").
				Fix("give --crd a CRD file, or a folder of CRD files")
		} else if err != nil {
			diags.Errorf(diag.Position{}, "%v", err).Fix("give --crd a CRD file, or a folder of CRD files")
		}
		for _, source := range found {
			if !slices.ContainsFunc(sources, func(s crdread.Source) bool { return s.Name == source.Name }) {
				sources = append(sources, source)
			}
		}
	}
	if diags.Failed() {
		return nil
	}
	crds := crdread.Read(sources, diags)
	if diags.Failed() {
		return nil
	}
	slices.SortStableFunc(crds, func(a, b *crdread.CRD) int { return cmp.Compare(a.Pos().Line, b.Pos().Line) })

	copies, taken := &CRDs{Origins: map[string]string{}}, map[string]bool{"kustomization": true}
	for _, source := range sources {
		i := slices.IndexFunc(crds, func(crd *crdread.CRD) bool { return crd.Pos().Filename == source.Name })
		if i < 0 {
			continue
		}
		name := path.Join(crdDir, copyName(source.Name, taken))
		copies.Files = append(copies.Files, emit.File{Path: name, Content: source.Data, Once: true})
		copies.Origins[name] = source.Name
		served := func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Served }
		if copies.First.Name == "" && slices.ContainsFunc(crds[i].Spec.Versions, served) {
			copies.First = Kind{Name: crds[i].Spec.Names.Kind, Group: crds[i].Spec.Group}
		}
	}
	return copies
}

// copyName keeps a file's name, unless it is taken, ignoring case, or would be passed over in a folder.
func copyName(source string, taken map[string]bool) string {
	stem, extension := filepath.Base(source), ".yaml"
	if manifest.HasExtension(stem) {
		extension = filepath.Ext(stem)
	}
	stem = cmp.Or(strings.TrimLeft(strings.TrimSuffix(stem, extension), "._"), "crd")
	name := stem
	for n := 2; taken[strings.ToLower(name)]; n++ {
		name = stem + "-" + strconv.Itoa(n)
	}
	taken[strings.ToLower(name)] = true
	return name + extension
}
