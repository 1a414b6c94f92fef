package source

import (
	"bytes"
	"os"
	"path"
	"slices"
	"strconv"

	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// dropIgnoredPackages leaves out the packages that go.mod ignores. One that the user's other code imports stays, for
// the go command builds it. So does one that has generated output, which would be deleted otherwise.
func (t *Tree) dropIgnoredPackages() {
	ignored := map[string]bool{}
	var importers []*File
	for _, file := range t.files {
		if t.project.Ignores(file.Dir()) {
			ignored[file.Dir()] = true
		} else {
			importers = append(importers, file)
		}
	}
	live := slices.Clone(importers)
	for dir := range ignored {
		if files := t.In(dir); t.hasOutput(files, live) {
			delete(ignored, dir)
			importers = append(importers, files...)
		}
	}
	for i := 0; i < len(importers); i++ {
		file := importers[i]
		for dir := range ignored {
			importPath := t.project.Import(dir)
			if file.Author == project.User && file.Mentions(importPath) && slices.Contains(file.Syntax().Imports(), importPath) {
				delete(ignored, dir)
				importers = append(importers, t.In(dir)...)
			}
		}
	}
	t.files = slices.DeleteFunc(t.files, func(file *File) bool { return ignored[file.Dir()] })
}

// hasOutput reports whether ctrlgen has generated something from the files of a package: beside them, in a client or
// in a CRD. A copy of an API version that is among the live files has nothing of its own.
func (t *Tree) hasOutput(files, live []*File) bool {
	version, versioned := groupVersionOf(files)
	if versioned && slices.ContainsFunc(live, func(file *File) bool {
		other, _ := groupVersionOf([]*File{file})
		return other == version
	}) {
		return false
	}
	if slices.ContainsFunc(files, func(file *File) bool { return file.Author == project.Ctrlgen }) {
		return true
	}
	if !slices.ContainsFunc(files, (*File).IsAPI) {
		return false
	}
	importPath := strconv.Quote(t.project.Import(files[0].Dir()))
	return slices.ContainsFunc(t.project.Files, func(name string) bool {
		if path.Ext(name) == ".yaml" {
			return versioned && t.isOutputWith(name, "  group: "+version.group+"\n", " name: "+version.name+"\n")
		}
		return t.project.Layout.InClientDir(name) && t.isOutputWith(name, importPath)
	})
}

// isOutputWith reports whether ctrlgen wrote a file that has all of some texts.
func (t *Tree) isOutputWith(name string, texts ...string) bool {
	content, _ := os.ReadFile(t.project.Abs(name)) // what cannot be read is not deleted
	content = bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n"))
	lacks := func(text string) bool { return !bytes.Contains(content, []byte(text)) }
	return !slices.ContainsFunc(texts, lacks) && project.AuthorOf(name, content) == project.Ctrlgen
}

type groupVersion struct{ group, name string }

func groupVersionOf(files []*File) (groupVersion, bool) {
	for _, file := range files {
		if !file.Mentions("+groupName") {
			continue
		}
		syntax := file.Syntax()
		groups := syntax.PackageMarkers.Named("groupName")
		if len(groups) == 0 {
			continue
		}
		version := groupVersion{group: groups[0].Value(), name: syntax.AST.Name.Name}
		if names := syntax.PackageMarkers.Named("versionName"); len(names) > 0 {
			version.name = names[0].Value()
		}
		return version, true
	}
	return groupVersion{}, false
}
