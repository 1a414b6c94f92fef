package adopt

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/project"
	"github.com/ctrlgen/ctrlgen/internal/shared/config"
)

// run is a command that calls controller-gen.
type run struct {
	command
	// options holds the arguments of each generator that it names, such as roleName of rbac.
	options map[string]map[string]string
	// outputs holds the folder that each generator writes to, and under "" that of the others.
	outputs map[string]string
	// paths are the package patterns as they are written.
	paths []string
	// redirect is the file that its standard output goes to, or "".
	redirect string
	// filtered is true if that output passes through another program.
	filtered bool
}

var (
	controllerGen = regexp.MustCompile(`(?i)controller[-_]?gen`)
	generatorWord = regexp.MustCompile(`^(crd|rbac|object|webhook|applyconfiguration|schemapatch)(?::(.+))?$`)
	outputWord    = regexp.MustCompile(`^output:(?:(crd|rbac|object|webhook|applyconfiguration|schemapatch):)?(.*)$`)
	// spacedPaths is a list of packages with spaces in it.
	spacedPaths = regexp.MustCompile(`paths=(?:\{[^{}]*\}|\S+(?:; +\.\S*)+)`)
)

func parseRun(c command) (run, bool) {
	text := spacedPaths.ReplaceAllStringFunc(c.text, func(list string) string { return strings.ReplaceAll(list, " ", "") })
	words := strings.Fields(strings.NewReplacer("2>", " 2> ", ">", " > ", "||", " || ", "|", " | ").Replace(text))
	start := slices.IndexFunc(words, controllerGen.MatchString)
	if start < 0 || strings.Contains(c.text, "## ") || strings.HasSuffix(words[0], ":") && !isTaskfile(c.file) {
		return run{}, false // the last two are a Makefile's targets
	}
	r := run{command: c, options: map[string]map[string]string{}, outputs: map[string]string{}}
	for i, word := range words[start+1:] {
		if word == ">" && start+i+2 < len(words) {
			// Manifests go there only if it is told so. Otherwise the file is a log.
			if target := words[start+i+2]; config.IsYAML(target) || strings.Contains(text, ":stdout") {
				r.redirect = c.resolve(target)
			}
		}
		r.filtered = r.filtered || word == "|"
		r.addWord(word)
	}
	if _, writes := r.outputs["crd"]; writes && r.options["crd"] == nil {
		r.options["crd"] = map[string]string{} // it is named by a variable that is not known
	}
	// A function of make may give the paths.
	return r, len(r.options) > 0 && (len(r.outputs) > 0 || strings.Contains(c.text, "paths="))
}

func (r *run) addWord(word string) {
	word, _, _ = strings.Cut(word, ".format(") // Python fills in the string that it ends
	word = strings.TrimSuffix(word, ";")
	if strings.Count(word, ")") > strings.Count(word, "(") { // it ends a subshell
		word = strings.TrimSuffix(word, ")")
	}
	if found := generatorWord.FindStringSubmatch(word); found != nil {
		r.options[found[1]] = map[string]string{}
		for option := range strings.SplitSeq(found[2], ",") {
			key, value, _ := strings.Cut(option, "=")
			r.options[found[1]][key] = value
		}
	}
	if found := outputWord.FindStringSubmatch(word); found != nil {
		if _, dir, ok := strings.Cut(found[2], "="); ok {
			dir, _, _ = strings.Cut(dir, ",")
			r.outputs[found[1]] = r.resolve(dir)
		}
	}
	if list, ok := strings.CutPrefix(word, "paths="); ok {
		if strings.HasPrefix(list, "{") && !strings.HasPrefix(list, "{{") {
			list = strings.Trim(list, "{}")
		}
		r.paths = append(r.paths, strings.FieldsFunc(list, func(c rune) bool { return c == ';' || c == ',' })...)
	}
}

func (r run) has(generator string) bool { return r.options[generator] != nil }

// outputOf returns the folder that a generator writes its manifests to.
func (r run) outputOf(generator string) string {
	return cmp.Or(r.outputs[generator], r.outputs[""], path.Join(r.dir, "config", generator))
}

// places returns the folders that the run writes CRDs and roles to.
func (r run) places() []string {
	var dirs []string
	for _, generator := range []string{"crd", "rbac"} {
		switch {
		case !r.has(generator):
		case r.redirect != "":
			dirs = append(dirs, path.Dir(r.redirect))
		default:
			dirs = append(dirs, r.outputOf(generator))
		}
	}
	return dirs
}

// writes reports whether a generator of the run writes a file.
func (r run) writes(generator, file string) bool {
	return r.has(generator) && (r.redirect == file || r.redirect == "" && r.outputOf(generator) == path.Dir(file))
}

// patterns returns the packages that a run reads, or nil if its text does not tell.
func (r run) patterns(proj *project.Project) []string {
	var found []string
	for _, written := range r.paths {
		dir, below := config.SplitPattern(written)
		if rest, ok := strings.CutPrefix(dir+"/", proj.ImportPath+"/"); ok {
			dir = path.Clean(rest)
		} else {
			dir = r.resolve(dir)
		}
		if strings.HasPrefix(dir, "..") || path.Ext(dir) == ".go" || !proj.Exists(dir) || variable.MatchString(written) && !below {
			return nil
		}
		found = append(found, pattern(dir, below))
	}
	return found
}

// readsDependency reports whether the run names a package of another module by its import path.
func (r run) readsDependency(proj *project.Project) bool {
	return slices.ContainsFunc(r.paths, func(written string) bool {
		first, _, _ := strings.Cut(written, "/")
		isOwn := project.Within(written, proj.ModulePath) ||
			slices.ContainsFunc(proj.Modules, func(m project.Module) bool { return project.Within(written, m.Path) })
		return !isOwn && strings.Index(first, ".") > 0 && !unknownBase.MatchString(written)
	})
}

// reads reports whether the run is known to read one of some folders, or may.
func (r run) reads(proj *project.Project, dirs []string) bool {
	read := texts(r.patterns(proj))
	return slices.ContainsFunc(dirs, func(dir string) bool { return config.Covers(read, dir) })
}
