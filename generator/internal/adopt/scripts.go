package adopt

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/project"
)

// command is a line of a script, with the lines that continue it.
type command struct {
	file string
	line int
	// written is the command as it stands there, in one line. In text, the variables that are known are expanded.
	written, text string
	// home is where its script runs, and dir where it does. Both are relative to the project's root.
	home, dir string
	// partial is true if its line holds other commands too.
	partial bool
}

// scripts are the commands of a repository's Makefiles, shell scripts and the like.
type scripts struct {
	commands []command
	// variables holds the values that each file sets. Those of all Makefiles are also under "".
	variables map[string]map[string]string
	runs      []run
	// targets holds the words of each command that name what it changes.
	targets map[command][]string
	// besideIncluded are the files in and below the folders of Makefiles that only an include leads to.
	besideIncluded []string
}

func isMakefile(name string) bool {
	base := strings.ToLower(path.Base(name))
	return strings.HasPrefix(base, "makefile") || base == "gnumakefile" || base == "justfile" || path.Ext(name) == ".mk"
}

func isTaskfile(name string) bool {
	return strings.HasPrefix(strings.ToLower(path.Base(name)), "taskfile.")
}

func isScript(name string) bool {
	return isMakefile(name) || isTaskfile(name) || slices.Contains([]string{".sh", ".bash", ".py", ".ps1"}, path.Ext(name))
}

var shebang = regexp.MustCompile(`^#!.*sh\b`)

// startsShell reads only the start of a file, which may be a large program.
func startsShell(name string) bool {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	start := make([]byte, 64)
	n, _ := file.Read(start) // what cannot be read tells nothing
	return shebang.Match(start[:n])
}

func readScripts(proj *project.Project) scripts {
	s := scripts{variables: map[string]map[string]string{"": {}}, targets: map[command][]string{}}
	for _, name := range proj.Files {
		switch {
		case isScript(name), path.Ext(name) == "" && startsShell(proj.Abs(name)):
			s.add(name, string(read(proj, name)))
		case path.Ext(name) == ".go":
			s.addDirectives(name, string(read(proj, name)))
		}
	}
	s.addIncluded(proj)
	lines := s.commands
	s.commands = nil
	for _, c := range lines {
		c.text, c.home = s.expand(c.file, c.written), c.dir
		if found := changeDir.FindStringSubmatch(c.text); found != nil {
			c.dir = c.resolve(found[1])
		}
		s.commands = append(s.commands, s.split(c)...)
	}
	for _, c := range s.commands {
		s.targets[c] = s.targetsOf(c)
		if r, ok := parseRun(c); ok {
			s.runs = append(s.runs, r)
		}
	}
	return s
}

var (
	assignment = regexp.MustCompile(`^(?:export |readonly |local |override )?([A-Za-z_]\w*) *(\?|::?|\+)?= *(.*)$`)
	variable   = regexp.MustCompile(`\$\((\w+)\)|\$\{(\w+)\}|\$(\w+)`)
	changeDir  = regexp.MustCompile(`^[@(]*cd +([^\s;&]+) *(?:;|&&)`)
	include    = regexp.MustCompile(`^[-s]?include +(.*)`)
)

func (s *scripts) add(name, content string) {
	// A Makefile's commands run in its folder. Other scripts are by custom run from the root, or go there first.
	dir := "."
	if isTaskfile(name) || isMakefile(name) && path.Ext(name) != ".mk" {
		dir = path.Dir(name)
	}
	s.variables[name] = map[string]string{}
	lines := strings.Split(content, "\n")
	for i := 0; i < len(lines); i++ {
		c := command{file: name, line: i + 1, dir: dir, written: strings.TrimSpace(lines[i])}
		isRecipe := strings.HasPrefix(lines[i], "\t") && isMakefile(name)
		for strings.HasSuffix(c.written, `\`) && i+1 < len(lines) {
			i++
			c.written = strings.TrimSpace(strings.TrimSuffix(c.written, `\`)) + " " + strings.TrimSpace(lines[i])
		}
		found := assignment.FindStringSubmatch(c.written)
		switch {
		case c.written == "" || strings.HasPrefix(strings.TrimPrefix(c.written, "@"), "#"):
		case found != nil && !isRecipe && (isMakefile(name) || !strings.Contains(found[3], " ")):
			s.assign(name, found[1], found[2], found[3])
		default:
			s.commands = append(s.commands, c)
		}
	}
}

// addIncluded reads the Makefiles that others include from folders that the project passes over, such as make/_shared.
func (s *scripts) addIncluded(proj *project.Project) {
	for i := 0; i < len(s.commands); i++ { // they grow
		c := s.commands[i]
		found := include.FindStringSubmatch(c.written)
		if found == nil || !isMakefile(c.file) {
			continue
		}
		for pattern := range strings.FieldsSeq(s.expand(c.file, found[1])) {
			names, _ := fs.Glob(os.DirFS(proj.Root), c.resolve(pattern)) // a faulty pattern matches nothing
			for _, name := range names {
				if !isMakefile(name) || s.variables[name] != nil {
					continue
				}
				s.add(name, string(read(proj, name)))
				_ = proj.Walk(path.Dir(name), func(beside string) error { // what cannot be read tells nothing
					s.besideIncluded = append(s.besideIncluded, beside)
					return nil
				})
			}
		}
	}
}

func (s *scripts) assign(file, name, operator, value string) {
	value, _, _ = strings.Cut(value, " #")
	own := s.variables[file]
	if _, set := own[name]; set && operator == "?" {
		return
	}
	if operator == "+" {
		value = own[name] + " " + value
	}
	own[name] = strings.TrimSpace(value)
	if _, set := s.variables[""][name]; isMakefile(file) && (!set || path.Dir(file) == ".") {
		s.variables[""][name] = own[name]
	}
}

func (s *scripts) addDirectives(name, content string) {
	const directive = "//go:generate "
	if !strings.Contains(content, directive) {
		return
	}
	for i, line := range strings.Split(content, "\n") {
		if text, ok := strings.CutPrefix(line, directive); ok {
			s.commands = append(s.commands, command{file: name, line: i + 1, dir: path.Dir(name), written: strings.TrimSpace(text)})
		}
	}
}

// expand replaces the variables whose values are plain text, and drops quotes. One that names a tool stays as it is,
// since its name says more than its value.
func (s *scripts) expand(file, text string) string {
	const deepest = 4
	for range deepest {
		text = variable.ReplaceAllStringFunc(text, func(use string) string {
			name := strings.Trim(use, "$(){}")
			value, ok := s.variables[file][name]
			if !ok && isMakefile(file) {
				value, ok = s.variables[""][name]
			}
			namesTool := controllerGen.MatchString(name) && !strings.Contains(value, "=")
			if !ok || namesTool || computed.MatchString(value) {
				return use
			}
			return value
		})
	}
	return strings.NewReplacer(`"`, "", `'`, "").Replace(text)
}

// computed matches a value that only running something would tell.
var computed = regexp.MustCompile("\\$\\(\\S+ |`|\\$\\{[^}]*[^\\w}]")

var unknownBase = regexp.MustCompile(`^(?:\$\(\w+\)|\$\{\w+\}|\$\w+|\{\{[^}]*\}\}|\{\w*\})(?:/|$)`)

// resolve returns a script's path relative to the root. An unknown variable at its start is taken for the folder that
// the script runs in, as $(PWD) and ${ROOT} are.
func (c command) resolve(name string) string {
	if unknownBase.MatchString(name) {
		return path.Join(c.home, unknownBase.ReplaceAllString(name, ""))
	}
	return path.Join(c.dir, name)
}
