package scaffold

import (
	"bytes"
	"go/ast"
	"go/token"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/mod/module"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/generator/internal/source"
)

var (
	// versionsOwn matches the markers that say something of one version alone.
	versionsOwn = regexp.MustCompile(`^\+(versionName|ctrlgen:(controller|conversion)|` +
		`kubebuilder:(storageversion|unservedversion|deprecatedversion|skipversion|webhook|webhookconfiguration))\b`)
	// functionArgument matches a function that a marker names.
	functionArgument = regexp.MustCompile(`\b(?:toHub|fromHub)="?([\pL\pN_]+)`)
	// constantArgument matches a constant that a default names.
	constantArgument = regexp.MustCompile(`\+default=ref\(([\pL\pN_]+)\)`)
	// packagesOwn matches the markers that a new package gets by itself.
	packagesOwn = regexp.MustCompile(`^\+(groupName|versionName)=`)
)

// A declaration is one at the top level of a file.
type declaration struct {
	file *source.File
	node ast.Decl
	// start and end enclose it and the comments above it, as offsets in the file.
	start, end int
	markers    marker.List
	// names are those that it declares. owners are the types that it goes with: a method's receiver, or its constants' type.
	names, owners []string
}

// findOriginal returns the version of a kind that is to be copied.
func findOriginal(existing *model.API, kind Kind, diags *diag.List) *model.Kind {
	var versions []string
	for _, k := range existing.Kinds() {
		if k.Name != kind.Name || kind.Group != "" && k.Package.Group != kind.Group {
			continue
		}
		if k.Package.Version == kind.From {
			return k
		}
		versions = append(versions, k.Package.Version)
	}
	if len(versions) == 0 {
		diags.Errorf(diag.Position{}, "the project has no kind %s to copy", kind.Name).Fix("leave out --from to write a new one")
	} else {
		diags.Errorf(diag.Position{}, "%s has no version %s", kind.Name, kind.From).Fix("%s", diag.Choose(kind.From, versions))
	}
	return nil
}

// copyTypes returns the source of a kind and of all that it uses in its package, for another package. What that has already
// is left out.
func copyTypes(tree *source.Tree, original *model.Kind, from string, into *source.Package) (imports []importLine, code []byte) {
	all := declarationsIn(tree, from)
	wanted, copied := map[string]bool{original.Name: true, original.Name + "List": true}, make([]bool, len(all))
	isWanted := func(name string) bool { return wanted[name] && !into.Declares(name) }
	for grown := true; grown; {
		grown = false
		for i, d := range all {
			if copied[i] || slices.ContainsFunc(d.names, into.Declares) || !slices.ContainsFunc(slices.Concat(d.names, d.owners), isWanted) {
				continue
			}
			copied[i], grown = true, true
			for _, name := range d.uses() {
				wanted[name] = true
			}
		}
	}

	for i, d := range all {
		if copied[i] {
			imports = append(imports, d.imports()...)
			code = append(code, d.textForOtherVersion(tree.Fset)...)
		}
	}
	return imports, code
}

// An importLine is one that a copied declaration needs.
type importLine struct {
	spec emit.ImportSpec
	// qualifier is the name by which the declaration refers to the package.
	qualifier string
	pos       token.Pos
}

// mergeImports returns the imports of one file that holds the declarations of several. A clash is reported at its first line.
func mergeImports(fset *token.FileSet, lines []importLine, diags *diag.List) []emit.ImportSpec {
	var specs []emit.ImportSpec
	byQualifier := map[string]importLine{}
	for _, line := range lines {
		first, taken := byQualifier[line.qualifier]
		switch {
		case !taken:
			byQualifier[line.qualifier] = line
			specs = append(specs, line.spec)
		case first.spec.Path != line.spec.Path:
			diags.Errorf(fset.Position(first.pos), "the copy is one file, in which %s would also name %s", line.qualifier, line.spec.Path).
				Fix("import this package under another name, and run the command again")
		}
	}
	return specs
}

// declarationsIn returns those of the user's files, but for registrations and the methods of a conversion.
func declarationsIn(tree *source.Tree, dir string) []declaration {
	var all []declaration
	for _, file := range tree.In(dir) {
		if file.Author != project.User || file.Build() != source.Built {
			continue
		}
		syntax := file.Syntax().AST
		endOf := func(node ast.Node) int { // with a comment that trails it
			end := tree.Fset.Position(node.End()).Offset
			line, _, _ := bytes.Cut(file.Content[end:], []byte("\n"))
			end += len(line)
			for _, group := range syntax.Comments {
				if tree.Fset.Position(group.Pos()).Offset < end {
					end = max(end, tree.Fset.Position(group.End()).Offset)
				}
			}
			return end
		}
		start := endOf(syntax.Name)
		for _, node := range syntax.Decls {
			d := declaration{file: file, node: node, start: min(start, endOf(node)), end: endOf(node)}
			d.readMarkers(tree.Fset)
			start = endOf(node)
			switch node := node.(type) {
			case *ast.FuncDecl:
				if node.Recv == nil {
					d.names = []string{node.Name.Name}
				} else if !slices.Contains([]string{"ConvertTo", "ConvertFrom", "Hub"}, node.Name.Name) {
					d.owners = []string{source.FirstName(node.Recv.List[0].Type)}
				}
			case *ast.GenDecl:
				d.readSpecs(node)
			}
			all = append(all, d)
		}
	}
	return all
}

func (d *declaration) readMarkers(fset *token.FileSet) {
	for _, comment := range d.file.Syntax().Comments {
		if offset := fset.Position(comment.Group.End()).Offset; d.start < offset && offset <= d.end {
			d.markers = append(d.markers, comment.Markers...)
		}
	}
}

// textForOtherVersion leaves out the markers that are its version's own, each with its line if that has nothing else.
func (d declaration) textForOtherVersion(fset *token.FileSet) []byte {
	var text []byte
	content, next := d.file.Content, d.start
	for _, m := range d.markers {
		if !versionsOwn.MatchString(m.Text) {
			continue
		}
		from := fset.Position(m.Plus).Offset
		to := from + len(m.Text)
		lineBreak := bytes.LastIndexByte(content[:from], '\n')
		if lineBreak >= next && string(bytes.TrimSpace(content[lineBreak:from])) == "//" {
			from = lineBreak
		}
		text, next = append(text, content[next:from]...), to
	}
	return append(text, content[next:d.end]...)
}

func (d *declaration) readSpecs(node *ast.GenDecl) {
	for _, spec := range node.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			d.names = append(d.names, spec.Name.Name)
		case *ast.ValueSpec:
			for _, name := range spec.Names {
				d.names = append(d.names, name.Name)
			}
			if typ, ok := spec.Type.(*ast.Ident); ok && node.Tok == token.CONST {
				d.owners = append(d.owners, typ.Name)
			}
		}
	}
	d.names = slices.DeleteFunc(d.names, func(name string) bool { return name == "_" })
}

// uses returns the names that it may take from its package.
func (d declaration) uses() []string {
	var names []string
	var visit func(ast.Node) bool
	visit = func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.SelectorExpr:
			ast.Inspect(node.X, visit)
			return false
		case *ast.Field:
			ast.Inspect(node.Type, visit)
			return false
		case *ast.Ident:
			names = append(names, node.Name)
		}
		return true
	}
	ast.Inspect(d.node, visit)
	for _, m := range d.markers {
		for _, match := range slices.Concat(functionArgument.FindAllStringSubmatch(m.Text, -1), constantArgument.FindAllStringSubmatch(m.Text, -1)) {
			names = append(names, match[1])
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(registerSymbols, name) })
}

// imports returns those of its file that it uses.
func (d declaration) imports() []importLine {
	used := d.uses()
	var lines []importLine
	for _, spec := range d.file.Syntax().AST.Imports {
		importPath, _ := strconv.Unquote(spec.Path.Value) // it has been parsed
		line := importLine{spec: emit.ImportSpec{Path: importPath}, qualifier: assumedName(importPath, used), pos: spec.Pos()}
		if spec.Name != nil {
			line.spec.Name = spec.Name.Name
			line.qualifier = spec.Name.Name
		}
		if slices.Contains(used, line.qualifier) {
			lines = append(lines, line)
		}
	}
	return lines
}

// assumedName guesses that of a package, of which the last element may be an API's version or a module's.
func assumedName(importPath string, used []string) string {
	if name := path.Base(importPath); slices.Contains(used, name) {
		return name
	}
	unversioned, _, _ := module.SplitPathVersion(importPath)
	return strings.TrimPrefix(path.Base(unversioned), "go-")
}

// packageMarkers returns the lines that give a new package the markers of the original's.
func packageMarkers(original *model.Kind) []string {
	var lines []string
	for _, m := range original.Package.Markers {
		if entry := marker.Lookup(m.Text); entry != nil && entry.Targets.Has(marker.Package) && !packagesOwn.MatchString(m.Text) && !slices.Contains(lines, m.Text) {
			lines = append(lines, m.Text)
		}
	}
	return lines
}
