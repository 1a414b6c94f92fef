package scaffold

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/gomod"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/internal/release"
	"github.com/ctrlgen/ctrlgen/internal/shared/config"
)

const controllersDir = "internal/controller"

// projectView is the data of the templates at a project's root.
type projectView struct {
	// Name is that of the image, and Package that of the Go package at the root.
	Name, Package string
	// Command runs ctrlgen, and RuntimeDir is the copy of its runtime, if there is one.
	Command, RuntimeDir   string
	Kind, Group           string
	APIDir, ControllerDir string
	CRDDir, Controller    string
}

// controllerView is the data of the templates of the first reconciler and its sample.
type controllerView struct {
	Kind
	Package, API, APIPath string
	// Children is the field of Deps for the ConfigMaps.
	Children string
}

// FromKind drafts a project around a new kind, with a reconciler that publishes its message.
func FromKind(modulePath string, kind Kind) ([]emit.File, error) {
	group := groupFolder(kind.Group, func(string) bool { return false })
	apiDir := path.Join("api", group, kind.Version)
	types, err := typesView{Kind: kind, Package: kind.Version, Stored: true}.render(apiDir, true)
	if err != nil {
		return nil, err
	}

	view := controllerView{
		Kind:     kind,
		Package:  project.PackageName(kind.Name),
		API:      group + kind.Version,
		APIPath:  path.Join(modulePath, apiDir),
		Children: "ConfigMaps",
	}
	if view.API == "corev1" || view.API == "metav1" || view.API == "corev1ac" {
		view.API = "api" + kind.Version
	}
	if kind.Name == "ConfigMap" || kind.Name == "ConfigMaps" {
		view.Children = "Published"
	}
	dir := path.Join(controllersDir, view.Package)
	sample := path.Join(project.SamplesDir, kind.Group+"_"+kind.Version+"_"+strings.ToLower(kind.Name)+".yaml")
	controller, err := render(map[string]string{
		path.Join(dir, "reconciler.go"):      "controller/reconciler.go",
		path.Join(dir, "reconciler_test.go"): "controller/reconciler_test.go",
		sample:                               "sample.yaml",
	}, view)
	if err != nil {
		return nil, err
	}
	root, err := rootFiles(modulePath, projectView{Kind: kind.Name, Group: kind.Group, APIDir: apiDir, ControllerDir: dir})
	return slices.Concat(root, types, controller), err
}

// FromCRDs drafts a project around CRD YAML. The generator writes its types and its first reconciler.
func FromCRDs(modulePath string, crds *CRDs) ([]emit.File, error) {
	view := projectView{
		Kind:          crds.First.Name,
		Group:         crds.First.Group,
		APIDir:        crdDir,
		ControllerDir: controllersDir,
		CRDDir:        crdDir,
	}
	view.Controller = view.Kind + "." + view.Group
	root, err := rootFiles(modulePath, view)
	return slices.Concat(root, crds.Files), err
}

func rootFiles(modulePath string, view projectView) ([]emit.File, error) {
	view.Name, view.Package = project.Paths{ImportPath: modulePath}.Name(), packageName(baseName(modulePath))
	view.Command = "go tool ctrlgen"
	if !release.Current().Downloaded() {
		view.Command, view.RuntimeDir = "ctrlgen", gomod.CopyDir
	}
	templates := map[string]string{}
	for _, name := range []string{"README.md", "Makefile", "generate.go", config.FileName} {
		templates[name] = name
	}
	files, err := render(templates, view)
	if err != nil {
		return nil, err
	}
	mod, sum, err := gomod.New(modulePath)
	return append(
		files,
		emit.File{Path: "go.mod", Content: mod, Once: true},
		emit.File{Path: "go.sum", Content: sum, Once: true},
	), err
}

// render makes a file at each path, from the template that is named for it below templates/project.
func render(templates map[string]string, view any) ([]emit.File, error) {
	var files []emit.File
	for _, name := range slices.Sorted(maps.Keys(templates)) {
		template := emit.Parse("project/" + templates[name] + ".tmpl")
		execute := template.Text
		if path.Ext(name) == ".go" {
			execute = template.Go
		}
		content, err := execute(view)
		if err != nil {
			return nil, err
		}
		files = append(files, emit.File{Path: name, Content: content, Once: true})
	}
	return files, nil
}
