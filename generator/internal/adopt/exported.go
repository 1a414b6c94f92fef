package adopt

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/source"
)

// Exports lists what a Go file gives to other packages, one declaration, field or method in a line. Equal lines mean
// equal signatures, whatever the file calls its imports and parameters.
func Exports(name string, content []byte) []string {
	file, err := parser.ParseFile(token.NewFileSet(), name, content, parser.SkipObjectResolution)
	if err != nil || strings.HasSuffix(path.Dir(name), "/internal") {
		return nil
	}
	e := exporter{dir: path.Dir(name), imports: importsByName(file)}
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			e.addFunc(decl)
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				e.addSpec(spec)
			}
		}
	}
	return e.lines
}

type exporter struct {
	dir     string
	imports map[string]string
	lines   []string
}

func (e *exporter) add(name string, t ast.Expr) {
	e.lines = append(e.lines, strings.TrimSpace(e.dir+": "+name+" "+e.spell(t)))
}

func (e *exporter) addFunc(decl *ast.FuncDecl) {
	if !decl.Name.IsExported() {
		return
	}
	if decl.Recv == nil {
		e.add(decl.Name.Name, decl.Type)
	} else if receiver := source.FirstName(decl.Recv.List[0].Type); token.IsExported(receiver) {
		e.add(receiver+"."+decl.Name.Name, decl.Type)
	}
}

func (e *exporter) addSpec(spec ast.Spec) {
	switch spec := spec.(type) {
	case *ast.ValueSpec:
		for _, name := range spec.Names {
			if name.IsExported() {
				e.add(name.Name, nil)
			}
		}
	case *ast.TypeSpec:
		if !spec.Name.IsExported() {
			return
		}
		switch t := spec.Type.(type) {
		case *ast.StructType:
			e.addMembers(spec.Name.Name, t.Fields)
		case *ast.InterfaceType:
			e.addMembers(spec.Name.Name, t.Methods)
		default:
			e.add(spec.Name.Name, t)
		}
	}
}

func (e *exporter) addMembers(owner string, members *ast.FieldList) {
	e.add(owner, nil)
	for _, member := range members.List {
		if len(member.Names) == 0 {
			e.add(owner+" embeds", member.Type)
		}
		for _, name := range member.Names {
			if name.IsExported() {
				e.add(owner+"."+name.Name, member.Type)
			}
		}
	}
}

var qualifier = regexp.MustCompile(`\b(\w+)\.`)

// spell writes a type with import paths, and without the names of parameters.
func (e *exporter) spell(t ast.Expr) string {
	if t == nil {
		return ""
	}
	for node := range ast.Preorder(t) {
		if signature, ok := node.(*ast.FuncType); ok {
			dropNames(signature.Params)
			dropNames(signature.Results)
		}
	}
	text := strings.ReplaceAll(types.ExprString(t), "interface{}", "any")
	return qualifier.ReplaceAllStringFunc(text, func(name string) string {
		if importPath := e.imports[strings.TrimSuffix(name, ".")]; importPath != "" {
			return importPath + "."
		}
		return name
	})
}

func dropNames(list *ast.FieldList) {
	if list == nil {
		return
	}
	var unnamed []*ast.Field
	for _, field := range list.List {
		for range max(len(field.Names), 1) {
			unnamed = append(unnamed, &ast.Field{Type: field.Type})
		}
	}
	list.List = unnamed
}

// importsByName takes a package that the file does not name to be called like its folder.
func importsByName(file *ast.File) map[string]string {
	imports := map[string]string{}
	for _, spec := range file.Imports {
		importPath, _ := strconv.Unquote(spec.Path.Value) // the parser has checked it
		name := path.Base(importPath)
		if spec.Name != nil {
			name = spec.Name.Name
		}
		imports[name] = importPath
	}
	return imports
}
