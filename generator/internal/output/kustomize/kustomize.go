// Package kustomize writes what installs a project beside its RBAC: the list of its CRDs, and once each, its Deployment,
// top kustomization, Dockerfile and samples.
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

// Output describes this part of the controller output.
func Output() output.Output {
	return output.Output{Names: []string{"controller"}, Needs: output.Kinds | output.Controllers, Render: render}
}

// view is what the templates read.
type view struct {
	Name                string
	Account             model.Account
	Resources           []string
	Dockerfile, Program string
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
	names := []string{"Dockerfile"}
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

	for _, sample := range in.Samples {
		content := sample.Manifest
		if !sample.Valid {
			const caution = "# The CRD has a rule that this sample does not meet yet. `kubectl apply --dry-run=server` names it.\n"
			content = append([]byte(caution), content...)
		}
		result.Files = append(result.Files, emit.File{Path: sample.Path, Content: content, Once: true})
	}
	return result, nil
}

func newView(paths project.Paths, d model.Deployment) view {
	in := d.Installation
	v := view{Name: d.Name, Account: in.Account, Program: "./" + relative(paths.ModuleDir, paths.Abs(paths.Layout.Manager))}
	if paths.Root != paths.ModuleDir {
		v.Dockerfile = relative(paths.ModuleDir, paths.Abs("Dockerfile"))
	}
	installed := []string{paths.Layout.CRD}
	if in.InstallsRBAC {
		installed = append(installed, paths.Layout.RBAC)
	}
	for _, name := range append(installed, in.Manifest) {
		v.Resources = append(v.Resources, relative(paths.Abs(project.ConfigDir), paths.Abs(name)))
	}
	return v
}

func relative(from, to string) string {
	rel, _ := filepath.Rel(from, to) // both are absolute, and in one module
	return filepath.ToSlash(rel)
}
