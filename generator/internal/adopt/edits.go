package adopt

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// Edit is a command of a script that ctrlgen does the work of.
type Edit struct {
	Path string
	Line int
	// Old is the command, in one line. New are the commands to put in its place.
	Old string
	New []string
	// Note says what New cannot.
	Note string
}

const generate = "ctrlgen generate"

// Edits returns the commands that would undo or repeat what ctrlgen writes, in the order of the scripts.
func (f *Findings) Edits() []Edit {
	var edits []Edit
	var written []string
	for _, item := range slices.Concat(f.roles.Taken, f.webhooks.Taken) {
		written = append(written, item.Path)
	}
	for _, d := range f.crds.outputs {
		written = append(written, d.Path)
	}
	var editors, programs []command
	for _, file := range distinct(written) {
		editors = append(editors, f.scripts.editors(file)...)
		programs = append(programs, f.scripts.programsOn(file)...)
	}
	for _, d := range f.crds.withheld {
		needed := f.scripts.editors(d.Path)
		editors = slices.DeleteFunc(editors, func(c command) bool { return slices.Contains(needed, c) })
	}
	for _, c := range f.scripts.commands {
		edit := Edit{Path: c.file, Line: c.line, Old: c.written}
		i := slices.IndexFunc(f.scripts.runs, func(r run) bool { return r.command == c })
		switch {
		case i >= 0:
			edit.New, edit.Note = f.replaceRun(f.scripts.runs[i])
		case slices.Contains(editors, c):
			edit.Note = "remove it, or the part of it that changes a file which ctrlgen now writes"
		case slices.Contains(programs, c):
			edit.Note = "keep it only if it does not change the files that ctrlgen now writes"
		default:
			edit.New, edit.Note = f.replaceCodeGenerator(c)
		}
		if c.partial && edit.New != nil {
			edit.New = []string{strings.Join(edit.New, " && ")}
			edit.Note = strings.TrimSuffix(partNote(c)+"; "+edit.Note, "; ")
		}
		if edit.New != nil || edit.Note != "" {
			edits = append(edits, edit)
		}
	}
	return edits
}

func partNote(c command) string {
	if c.dir != c.home {
		return "keep the rest of that line, and run ctrlgen in the project's folder"
	}
	return "keep the rest of that line"
}

// replaceRun keeps controller-gen for the generators whose output is not taken over.
func (f *Findings) replaceRun(r run) (commands []string, note string) {
	taken := f.takenFrom(r)
	var gone, kept []string
	for generator := range r.options {
		if taken[generator] {
			gone = append(gone, generator)
		} else {
			kept = append(kept, generator)
		}
	}
	writes := func(d project.Definition) bool { return r.writes("crd", d.Path) }
	switch {
	case taken["crd"] || !r.has("crd") || len(f.crds.outputs) == 0:
	case slices.ContainsFunc(f.crds.outputs, writes):
		note = "run `" + generate + "` last, for controller-gen also rewrites the CRDs that ctrlgen has taken over"
	case !slices.ContainsFunc(f.repo.Project.Definitions(), writes):
		note = "where its CRDs go is not known: remove crd from it if they are those that ctrlgen has taken over"
	}
	switch {
	case len(gone) == 0:
		return nil, note
	case path.Ext(r.file) == ".py" && len(kept) > 0:
		return []string{generate}, "keep controller-gen only for " + strings.Join(distinct(kept), " and ")
	case len(kept) == 0:
		return []string{generate}, note
	}
	return []string{f.withoutGenerators(r, gone), generate}, note
}

// takenFrom says for each generator whether ctrlgen writes all that it does in a run.
func (f *Findings) takenFrom(r run) map[string]bool {
	proj := f.repo.Project
	writes := func(d project.Definition) bool { return r.writes("crd", d.Path) }
	var copied, marked []string
	for _, item := range f.code.Taken {
		copied = append(copied, path.Dir(item.Path))
	}
	for _, p := range f.repo.Permissions {
		marked = append(marked, p.Dir)
	}
	// A run in a module that is no part of the project reads what is not known here.
	isInside := !slices.ContainsFunc(proj.OtherModules, func(m project.Module) bool { return project.Within(r.dir, m.Dir) })
	readsFaulty := r.reads(proj, slices.Collect(maps.Keys(f.repo.Faulty)))
	// The CRDs of packages that are no inputs are still controller-gen's to write.
	isOthers := func(d project.Definition) bool {
		return writes(d) && d.Author == project.ControllerGen && !inFile(f.crds.outputs, d.Path)
	}
	writesMore := slices.ContainsFunc(f.crds.withheld, writes) ||
		(readsFaulty || r.readsDependency(proj)) && slices.ContainsFunc(proj.Definitions(), isOthers)
	return map[string]bool{
		"object":           isInside && r.reads(proj, copied) && !readsFaulty,
		"crd":              slices.ContainsFunc(f.crds.outputs, writes) && !writesMore,
		"rbac":             slices.Contains(f.roles.replaced, r.command) || isInside && !f.roles.skip && !r.reads(proj, marked),
		"webhook":          slices.Contains(f.webhooks.replaced, r.command),
		applyConfiguration: isInside && len(f.clients.Left) == 0,
	}
}

// withoutGenerators returns a run as it is written, but for the words that name some generators or their outputs.
func (f *Findings) withoutGenerators(r run, gone []string) string {
	isGone := func(word string) bool {
		name, _, _ := strings.Cut(strings.TrimPrefix(word, "output:"), ":")
		return slices.Contains(gone, name)
	}
	var words []string
	for word := range strings.FieldsSeq(r.written) {
		meant := strings.Fields(f.scripts.expand(r.file, word))
		if !slices.ContainsFunc(meant, isGone) {
			words = append(words, word)
			continue
		}
		// A variable may also hold what stays.
		for _, kept := range slices.DeleteFunc(meant, isGone) {
			if strings.ContainsAny(kept, ";{") {
				kept = `"` + kept + `"`
			}
			words = append(words, kept)
		}
	}
	return strings.Join(words, " ")
}

var (
	clientTool = regexp.MustCompile(`(?i)kube::codegen::gen_client|generate-groups\.sh|(client|lister|informer|applyconfiguration)[-_]gen\S* +(-|\$|\./)`)
	copyTool   = regexp.MustCompile(`(?i)deepcopy[-_]gen\S* +(-|\$|\./)`)
	schemeTool = regexp.MustCompile(`(?i)kube::codegen::gen_register|register[-_]gen\S* +(-|\$|\./)`)
	// installs matches a command that installs or builds a generator which it names afterwards.
	installs = regexp.MustCompile(`(?i)(?:install[\w.-]*|build)\)?[ ,][^&|;]*[-_]gen(?:\b|_)`)
	// onlyNames matches a Makefile's target, and the commands that take a generator as a file or as text.
	onlyNames = regexp.MustCompile(`^\S+:( |$)|^@?(test|echo|cp|mv|rm|chmod) `)
)

func (f *Findings) replaceCodeGenerator(c command) (commands []string, note string) {
	switch {
	case installs.MatchString(c.text), onlyNames.MatchString(c.text):
	case len(f.clients.dirs) > 0 && clientTool.MatchString(c.written),
		f.code.deepCopies && copyTool.MatchString(c.written),
		f.code.registers && schemeTool.MatchString(c.written):
		return []string{generate}, ""
	case f.code.deepCopies && strings.Contains(c.text, "kube::codegen::gen_helpers"):
		return nil, "keep it only for conversions and defaults, and run `" + generate + "` after it: it may rewrite the deep copies"
	}
	return nil, ""
}
