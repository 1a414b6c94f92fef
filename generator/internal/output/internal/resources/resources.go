// Package resources writes a kustomization that lists the manifests of one folder.
package resources

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// List returns the kustomization of dir, with those of the files that lie below it. It says so if some CRD inputs lie
// elsewhere. It also installs the kustomizations of the folders that are given.
func List(dir string, files []string, crdsElsewhere bool, folders ...string) (emit.File, error) {
	var names []string
	for _, file := range files {
		if name, ok := strings.CutPrefix(file, dir+"/"); ok && !project.IsKustomization(name) {
			names = append(names, name)
		}
	}
	for _, folder := range folders {
		name, err := filepath.Rel(dir, folder)
		if err != nil {
			return emit.File{}, err
		}
		names = append(names, filepath.ToSlash(name))
	}
	slices.Sort(names)
	content, err := emit.Parse("config/crd/kustomization.yaml.tmpl").Text(struct {
		Resources []string
		Outside   bool
	}{slices.Compact(names), crdsElsewhere})
	return emit.File{Path: path.Join(dir, project.KustomizationFile), Content: content}, err
}
