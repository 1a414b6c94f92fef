// Package markercheck finds the markers in the project's own files that would silently do nothing: misspelt ones,
// misplaced ones and those with bad arguments. It needs syntax alone, so it can run while packages load.
package markercheck

import (
	"go/ast"
	"go/token"
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/generator/internal/source"
	"github.com/ctrlgen/ctrlgen/internal/shared/config"
)

// check reads the files that hold markers. It returns the first marker that was meant to make a kind and does not, if
// there is one.
func check(tree *source.Tree, settings config.Config, diags *diag.List) (nearMiss diag.Position) {
	c := &checker{
		entries: marker.All(), diags: diags, fset: tree.Fset, guesses: map[string]*marker.Guess{},
		ignored: settings.IgnoreMarkers, warnsOfUnknown: settings.UnknownMarkers.Value == config.WarnOfUnknown,
		marksClients: settings.Clients.Kinds.Value == config.ClientsForMarked,
	}
	apiDirs := tree.APIDirs()
	for _, file := range tree.Files() {
		if file.Author != project.User || !file.MayHoldMarkers() {
			continue
		}
		// A file that does not parse is the loader's to report, if it matters.
		if syntax := file.Syntax(); len(syntax.Errors) == 0 {
			_, c.inAPI = slices.BinarySearch(apiDirs, file.Dir())
			c.checkFile(syntax)
		}
	}
	return c.nearMiss
}

type checker struct {
	entries []*marker.Entry
	ignored []config.Text
	diags   *diag.List
	fset    *token.FileSet
	// guesses spares a search of the catalog for each use of another tool's marker, which is nil here.
	guesses map[string]*marker.Guess

	warnsOfUnknown, marksClients bool

	inAPI    bool
	nearMiss diag.Position
}

func (c *checker) checkFile(file *source.Syntax) {
	for _, comment := range file.Comments {
		if disablesCode(comment.Group) {
			continue
		}
		for _, m := range comment.Markers {
			// In a file with no types, this is how a version that has no kinds stays in the clientset.
			if m.Text != "+genclient" || !c.marksClients || len(file.Types()) > 0 {
				c.checkMarker(m, comment.Site)
			}
		}
	}
	namesReconciler := func(c *ast.Comment) bool { return strings.Contains(c.Text, "ctrlgen:reconciles") }
	for _, group := range file.AST.Comments {
		if c.inAPI || slices.ContainsFunc(group.List, namesReconciler) {
			c.checkPlusSigns(group)
		}
	}
}

func isIgnored(text string, names []config.Text) bool {
	return slices.ContainsFunc(names, func(ignored config.Text) bool {
		rest, found := strings.CutPrefix(text[1:], strings.TrimPrefix(ignored.Value, "+"))
		return found && (rest == "" || strings.ContainsAny(rest[:1], ":= ("))
	})
}

func (c *checker) checkMarker(m marker.Marker, at source.Site) {
	entry := marker.Lookup(m.Text)
	switch {
	case isIgnored(m.Text, c.ignored):
	case entry == nil && strings.HasPrefix(m.Text, marker.OwnPrefix):
		c.checkOwn(m)
	case entry == nil:
		c.checkSpelling(m, at)
	case entry.Delegated || !c.concerns(entry, at):
	case c.checkPlace(m, entry, at):
		if _, fault := entry.Parse(m.Text); fault != nil {
			c.report(m, entry, false, "%s", fault.Message).Fix("%s", fault.Remedy)
		}
	}
}

// concerns reports whether a marker is meant for one of the three dialects. Outside the API, a name such as +optional
// or +default may be any tool's.
func (c *checker) concerns(entry *marker.Entry, at source.Site) bool {
	return c.inAPI || entry.Namespaced() || entry.Name == "groupName" ||
		at.OnStoredField() && entry.Targets.Has(marker.Field) && !entry.Shared
}

func (c *checker) checkSpelling(m marker.Marker, at source.Site) {
	guess, known := c.guesses[m.Text]
	if !known {
		if g, ok := marker.Misspelt(m.Text, c.entries); ok {
			guess = &g
		}
		c.guesses[m.Text] = guess
	}
	switch {
	case guess == nil:
	case guess.Doubtful && guess.Meant == nil:
	case guess.Doubtful:
		c.diags.Warnf(c.fset.Position(m.Pos), "this line is no marker, so it has no effect").Fix("did you mean %s?", guess.Spelling)
	case guess.Meant == nil:
		c.report(m, nil, c.warnsOfUnknown, "unknown marker +%s", guess.Name).
			Fix("`ctrlgen markers` lists them all; if another tool reads it, add it to ignoreMarkers in %s", config.FileName)
	case c.concerns(guess.Meant, at) && (guess.Meant.Namespaced() || at.Fits(guess.Meant, m)):
		c.report(m, guess.Meant, c.warnsOfUnknown, "unknown marker +%s", guess.Name).Fix("did you mean %s?", guess.Spelling)
	}
}

// checkOwn takes a line of ctrlgen's dialect that is no marker. The stage that reads reconcilers reports every unknown
// name, but it does not run for CRDs alone.
func (c *checker) checkOwn(m marker.Marker) {
	if diag.Distance(m.Name(), "ctrlgen:controller") <= 2 && !c.nearMiss.IsValid() {
		c.nearMiss = c.fset.Position(m.Pos)
	}
	word, ofReconciler := m.Role()
	written := marker.OwnPrefix + string(word)
	ofConversion := []string{"conversion", "convert"}
	if ofReconciler {
		if near := diag.Closest(string(word), ofConversion); near != "" {
			// These are that stage's words, so a run that has both shows them once.
			c.report(m, nil, false, "unknown marker %s", written).Fix("did you mean %s%s?", marker.OwnPrefix, near)
		}
		return
	}
	if _, isAttempt := marker.Misspelt(m.Text, c.entries); !isAttempt && !strings.Contains(m.Text, "=") {
		return // a wrapped sentence starts with the name
	}
	// A lost conversion loses data. The first release passed over the others.
	warning := c.warnsOfUnknown || !slices.Contains(ofConversion, string(word))
	entry := marker.Lookup(written)
	c.report(m, entry, warning, "bad marker %s: what follows its name does not parse", written).Fix("write it as in %s", entry.Usage())
}

// checkPlusSigns warns of a line that would be a marker if it started with "+". Some turn a marker off that way.
func (c *checker) checkPlusSigns(group *ast.CommentGroup) {
	for _, comment := range group.List {
		text := "+" + strings.TrimSpace(comment.Text[2:])
		if !strings.HasPrefix(text, "+kubebuilder:") && !strings.HasPrefix(text, marker.OwnPrefix) || isIgnored(text, c.ignored) {
			continue
		}
		entry := marker.Lookup(text)
		i := slices.IndexFunc(c.entries, func(e *marker.Entry) bool { return e.Delegated && strings.HasPrefix(text, "+"+e.Name+":") })
		if i >= 0 {
			entry = c.entries[i]
		}
		if entry != nil {
			c.diags.Warnf(c.fset.Position(comment.Pos()), "%s lacks its plus sign, so it is only a comment", entry.Name).
				Fix("did you mean +%s?", entry.Name)
		}
	}
}

func (c *checker) report(m marker.Marker, meant *marker.Entry, warning bool, format string, args ...any) *diag.Diagnostic {
	pos := c.fset.Position(m.Pos)
	if meant != nil && !c.nearMiss.IsValid() &&
		slices.Contains([]string{"genclient", "kubebuilder:object:root", "ctrlgen:controller"}, meant.Name) {
		c.nearMiss = pos
	}
	if warning || meant != nil && meant.Lenient {
		return c.diags.Warnf(pos, format, args...)
	}
	return c.diags.Errorf(pos, format, args...)
}

// checkPlace reports a marker that has no effect where it stands, and returns true for one that has.
func (c *checker) checkPlace(m marker.Marker, entry *marker.Entry, at source.Site) bool {
	if at.Fits(entry, m) {
		return true
	}
	if entry.Shared && at.Type != nil {
		return false
	}
	remedy := "put it directly above " + strings.Replace(entry.Targets.String(), "a package", "the package clause", 1)
	switch {
	case at.Trails != "" && entry.Targets.Has(at.Meant):
		remedy = "put it on a line of its own above " + at.Trails
	case at.Below != "" && entry.Targets.Has(at.Meant):
		remedy = "move it down to " + at.Below + ": only the doc comment and the one block above that count"
	case at.Type != nil && entry.Targets.Has(marker.Field):
		remedy = "put it above each field of that type"
	}
	c.report(m, entry, true, "+%s has no effect %s", entry.Name, at.Where).
		Fix("%s;\nor, to keep the output as it is, remove it or put `// +%s` beside it", remedy, marker.Ignore)
	return false
}

// disablesCode reports whether a comment holds a field or a type that was commented out, along with its markers.
func disablesCode(group *ast.CommentGroup) bool {
	last := strings.TrimSpace(group.List[len(group.List)-1].Text[2:])
	return last == "}" || strings.Contains(last, " `json:\"") ||
		strings.HasPrefix(last, "type ") && len(strings.Fields(last)) == 3 ||
		strings.HasSuffix(last, "*/") && (strings.Contains(last, " `json:\"") || strings.Contains(last, " struct {"))
}
