package adopt

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	editsInPlace = regexp.MustCompile(`(?i)(?:sed|yq|perl)\b.* (?:-[a-z]*i\b|--in-?place)|\bpatch `)
	// copiesTo captures the destination of a cp or an mv: the folder after -t, or else the last argument.
	copiesTo = regexp.MustCompile(`\b(?:mv|cp) (?:(?:.* )?-t +(\S+)|[^>]*?([^\s>]+)(?: +\\| +\+)?(?: *\d?>.*)?$)`)
	// redirectsTo captures the file that an output goes to.
	redirectsTo = regexp.MustCompile(`> *([^\s>]+)`)
	// loopHead captures the variable of a loop.
	loopHead = regexp.MustCompile(`\b(?:for|read(?: -\w+)*) (\w+)`)
	quoted   = regexp.MustCompile(`'[^']*'|"[^"]*"`)
	// ownProgram is one of the repository, which may do anything to the files that it is given.
	ownProgram  = regexp.MustCompile(`^[@-]*(?:(?:go|\$\(GO\w*\)) run |python3? |bash |sh |\S+\.(?:sh|py) )`)
	renames     = regexp.MustCompile(`^[@-]*mv +[^\s$]+\.ya?ml `)
	addsComment = regexp.MustCompile(`\b1 ?(?:s.\^.|i\\? ?)#`)
)

// editors returns the commands that change a file after it was generated, as far as their text tells.
func (s scripts) editors(file string) []command {
	var found []command
	for _, r := range s.runs {
		if r.filtered && r.redirect == file {
			found = append(found, r.command)
		}
	}
	for _, c := range s.commands {
		if c.namesAmong(s.targets[c], file) {
			found = append(found, c)
		}
	}
	return found
}

// targetsOf returns the words of a command that name what it changes. Each of its simple commands is judged by itself.
func (s scripts) targetsOf(c command) []string {
	first, _, _ := strings.Cut(c.text, " ")
	if controllerGen.MatchString(first) {
		return nil
	}
	_, isRun := parseRun(c)
	withoutSeparators := func(text string) string { return separator.ReplaceAllString(text, " ") }
	text := s.expand(c.file, quoted.ReplaceAllStringFunc(c.written, withoutSeparators))

	var targets []string
	loops := map[string][]string{}
	for _, at := range spans(text) {
		simple := text[at.start:at.end]
		if head := loopHead.FindStringSubmatch(simple); head != nil {
			loops[head[1]] = strings.Fields(simple)
		}
		targets = append(targets, argumentsChanged(simple)...)
		if !isRun {
			for _, redirect := range redirectsTo.FindAllStringSubmatch(simple, -1) {
				targets = append(targets, redirect[1])
			}
		}
	}
	// A loop's variable stands for the files that its head names.
	for _, target := range slices.Clone(targets) {
		if strings.HasPrefix(target, "$") {
			targets = append(targets, loops[strings.Trim(target, "${}")]...)
		}
	}
	return targets
}

// argumentsChanged returns the words of a simple command that it may write to.
func argumentsChanged(simple string) []string {
	if editsInPlace.MatchString(simple) {
		return strings.Fields(simple)
	}
	found := copiesTo.FindStringSubmatch(simple)
	if found == nil {
		return nil
	}
	destination := found[1] + found[2]
	if destination == "{}" { // each file that find or xargs is given
		return strings.Fields(simple)
	}
	return []string{destination}
}

// patcher returns a command that changes more of a file than its name and its comments.
func (s scripts) patcher(file string) (command, bool) {
	for _, c := range s.editors(file) {
		onlyRenames := renames.MatchString(c.text) && !editsInPlace.MatchString(c.text)
		if !addsComment.MatchString(c.text) && !onlyRenames {
			return c, true
		}
	}
	if programs := s.programsOn(file); len(programs) > 0 {
		return programs[0], true
	}
	return command{}, false
}

// programsOn returns the commands that give a file, or its folder, to a program of the repository.
func (s scripts) programsOn(file string) []command {
	return slices.DeleteFunc(slices.Clone(s.commands), func(c command) bool {
		return !ownProgram.MatchString(c.text) || controllerGen.MatchString(c.text) || !c.namesAmong(strings.Fields(c.text)[1:], file)
	})
}

func (c command) namesAmong(words []string, file string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return names(c.resolve(strings.TrimRight(word, ";)")), file) })
}

// names reports whether a word of a command stands for a file, or for its folder.
func names(word, file string) bool {
	matches, _ := path.Match(variable.ReplaceAllString(strings.ReplaceAll(word, "$$", "$"), "*"), file)
	return word != "." && (matches || word == path.Dir(file))
}
