package clients

import (
	"bytes"
	"cmp"
	"go/token"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/emit"
	"github.com/ctrlgen/ctrlgen/generator/internal/load"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
)

// checkClashes reports the API names that give two generated declarations one name, as Widget and WidgetNamespace do to
// WidgetNamespaceLister. It reads the formatted files, so it needs no list of the names that templates derive.
func checkClashes(api *model.API, files []emit.File, diags *diag.List) {
	type symbol struct{ dir, name string }
	declared, imported := map[symbol]string{}, map[symbol]string{}
	reported := map[[2]string]bool{}
	for _, file := range files {
		scanNames(file.Content, func(name string, isImport bool) {
			key := symbol{path.Dir(file.Path), name}
			other := declared[key]
			if isImport {
				imported[key] = file.Path
			} else {
				declared[key] = file.Path
				other = cmp.Or(other, imported[key])
			}
			if pair := [2]string{stem(other), stem(file.Path)}; other != "" && !reported[pair] {
				reported[pair] = true
				reportClash(api, name, other, file.Path, diags)
			}
		})
	}
}

// scanNames visits the names that a file imports or declares. A method is named Type.Method.
func scanNames(src []byte, visit func(name string, isImport bool)) {
	inImports := false
	for line := range bytes.Lines(src) {
		if inImports {
			if fields := bytes.Fields(line); len(fields) == 2 {
				visit(string(fields[0]), true)
			}
			inImports = line[0] != ')'
			continue
		}
		keyword, rest, _ := bytes.Cut(line, []byte(" "))
		switch string(keyword) {
		case "import":
			inImports = true
		case "type", "var", "const", "func":
			receiver := ""
			if inside, after, found := bytes.Cut(rest, []byte(") ")); found && rest[0] == '(' {
				receiver, rest = string(inside[bytes.LastIndexAny(inside, " *(")+1:])+".", after
			}
			end := bytes.IndexFunc(rest, func(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsDigit(c) && c != '_' })
			if name := string(rest[:max(end, 0)]); name != "" && name != "_" && name != "init" {
				visit(receiver+name, false)
			}
		}
	}
}

// stem returns the type's name that a file is called after, in lower case.
func stem(file string) string {
	name := strings.TrimPrefix(strings.TrimSuffix(path.Base(file), ".go"), "fake_")
	return strings.TrimSuffix(strings.TrimSuffix(name, "_kind"), "_x")
}

func reportClash(api *model.API, name, first, second string, diags *diag.List) {
	var causes []*load.TypeDecl
	var pos token.Pos
	for _, pkg := range api.Served() {
		if !strings.Contains(second, "/"+pkg.GroupDir+"/"+pkg.VersionDir+"/") {
			continue
		}
		pos = pkg.GroupPos
		for _, decl := range pkg.Decls {
			if lower := strings.ToLower(decl.Name); lower == stem(first) || lower == stem(second) {
				causes = append(causes, decl)
			}
		}
		if len(causes) == 0 && len(pkg.Kinds) > 0 { // a file that all kinds share
			return
		}
	}
	// The longer name is the one that looks derived from the other.
	slices.SortStableFunc(causes, func(a, b *load.TypeDecl) int { return len(a.Name) - len(b.Name) })
	const remedy = "rename the Go type; a kind keeps its name on the wire with `// +ctrlgen:kind:name=%q`"
	at := func(decl *load.TypeDecl) diag.Position { return api.Program.Position(decl.Spec.Name.Pos()) }
	switch last := len(causes) - 1; {
	case last < 0:
		if !pos.IsValid() {
			pos = api.Served()[0].GroupPos
		}
		diags.Errorf(api.Program.Position(pos), "the names of the groups make %s declare %s twice", second, name).
			Fix("choose another Go name for a group with `// +groupGoName=...`")
	case last == 0:
		diags.Errorf(at(causes[0]), "the code for %s would declare %s, which its generated package uses already", causes[0].Name, name).
			UnlessErrorAt(at(causes[0])).
			Fix(remedy, causes[0].Name)
	default:
		diags.Errorf(at(causes[last]), "the code for %s would declare %s, as does that for %s at %s",
			causes[last].Name, name, causes[0].Name, diags.Show(at(causes[0]))).
			UnlessErrorAt(at(causes[last])).Fix(remedy, causes[last].Name)
	}
}
