package clients

import (
	"bytes"
	"go/ast"
	"go/format"
	"go/parser"
	"go/scanner"
	"go/token"
	"regexp"
	"slices"
	"strings"
)

// rewrite changes a run of Go declarations. Like a patch, it fails if the code lacks what it looks for.
type rewrite struct {
	// drop are patterns for the names of the declarations that go. A method's name is TYPE.METHOD.
	drop []string
	// edits are made next, in order, on the code as gofmt lays it out.
	edits []edit
}

// edit replaces every match of a regular expression.
type edit struct{ pattern, with string }

func (w rewrite) apply(code []byte) ([]byte, error) {
	const clause = "package p\n\n"
	code, err := format.Source(append([]byte(clause), code...))
	if err != nil {
		return nil, err
	}
	code, err = dropDeclarations(code, w.drop)
	if err != nil {
		return nil, err
	}
	for _, e := range w.edits {
		pattern := regexp.MustCompile(e.pattern)
		if !pattern.Match(code) {
			return nil, upstreamChanged("no longer writes code that matches %s", e.pattern)
		}
		code = pattern.ReplaceAll(code, []byte(e.with))
	}
	return bytes.TrimPrefix(code, []byte(clause)), nil
}

func dropDeclarations(source []byte, names []string) ([]byte, error) {
	if len(names) == 0 {
		return source, nil
	}
	file, err := parser.ParseFile(token.NewFileSet(), "", source, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	dropped := map[ast.Decl]bool{}
	for _, name := range names {
		pattern, before := regexp.MustCompile("^(?:"+name+")$"), len(dropped)
		for _, decl := range file.Decls {
			if declared, _ := describe(decl); pattern.MatchString(declared) {
				dropped[decl] = true
			}
		}
		if len(dropped) == before {
			return nil, upstreamChanged("no longer declares %s", name)
		}
	}
	for _, decl := range slices.Backward(file.Decls) {
		if !dropped[decl] {
			continue
		}
		start := decl.Pos()
		if _, doc := describe(decl); doc != nil {
			start = doc.Pos()
		}
		source = slices.Delete(source, int(start-file.FileStart), int(decl.End()-file.FileStart))
	}
	return format.Source(source)
}

// describe returns the name and the comment of a function, a method or a type.
func describe(decl ast.Decl) (name string, doc *ast.CommentGroup) {
	switch decl := decl.(type) {
	case *ast.FuncDecl:
		if decl.Recv == nil {
			return decl.Name.Name, decl.Doc
		}
		for node := range ast.Preorder(decl.Recv.List[0].Type) {
			if receiver, ok := node.(*ast.Ident); ok {
				return receiver.Name + "." + decl.Name.Name, decl.Doc
			}
		}
	case *ast.GenDecl:
		if spec, ok := decl.Specs[0].(*ast.TypeSpec); ok {
			return spec.Name.Name, decl.Doc
		}
	}
	return "", nil
}

// withoutUnused drops the named imports that code no longer refers to.
func withoutUnused(importLines []string, code []byte) []string {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(code)), code, nil, 0)
	qualifiers := map[string]bool{}
	var previous string
	for _, tok, text := s.Scan(); tok != token.EOF; _, tok, text = s.Scan() {
		if tok == token.PERIOD {
			qualifiers[previous] = true
		}
		previous = text
	}
	return slices.DeleteFunc(importLines, func(line string) bool {
		name, _, isNamed := strings.Cut(line, ` "`)
		return isNamed && !qualifiers[name]
	})
}
