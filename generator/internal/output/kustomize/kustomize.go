// Package kustomize writes what installs a project beside its RBAC: the list of its CRDs, and once each, its Deployment
// and its top kustomization.
package kustomize

import (
	"context"
	"path"
	"path/filepath"

	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/output"
	"github.com/ctrlgen/ctrlgen/generator/internal/output/internal/resources"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// Name is that of the output. To skip it also leaves out the kustomizations of the roles and the webhooks.
const Name = "kustomize"

// Output describes this output.
func Output() output.Output {
	return output.Output{Names: []string{Name}, PartOf: "controller", Needs: output.Kinds | output.Controllers, Render: render}
}

// view is what the templates read.
type view struct {
	Name      string
	Account   model.Account
	Resources []string
}

func render(_ context.Context, r output.Request) (emit.Result, error) {
	crdDir := r.Paths.Layout.CRD
	result := emit.Result{Owns: []emit.Claim{{Path: path.Join(crdDir, project.KustomizationFile)}}}
	in := r.Deployment.Installation
	if in == nil {
		return result, nil
	}
	if in.ListsCRDs {
		list, err := resources.List(crdDir, in.CRDFiles, in.CRDsElsewhere)
		if err != nil {
			return result, err
		}
		result.Files = append(result.Files, list)
	}

	// The templates are named like the files.
	var names []string
	if !in.HasManifest {
		names = append(names, in.Manifest)
	}
	if !in.HasKustomization {
		names = append(names, path.Join(project.ConfigDir, project.KustomizationFile))
	}
	v := newView(r.Paths, r.Deployment)
	for _, name := range names {
		content, err := emit.Parse(name + ".tmpl").Text(v)
		if err != nil {
			return result, err
		}
		result.Files = append(result.Files, emit.File{Path: name, Content: content, Once: true})
	}
	return result, nil
}

func newView(paths project.Paths, d model.Deployment) view {
	in := d.Installation
	v := view{Name: d.Name, Account: in.Account}
	installed := []string{paths.Layout.CRD}
	if in.InstallsRBAC {
		installed = append(installed, paths.Layout.RBAC)
	}
	for _, name := range append(installed, in.Manifest) {
		rel, _ := filepath.Rel(project.ConfigDir, name) // both start from the root
		v.Resources = append(v.Resources, filepath.ToSlash(rel))
	}
	return v
}
