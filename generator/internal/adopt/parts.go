package adopt

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	separator = regexp.MustCompile(`&&|\|\||;(?: |$)`)
	// opening is what may stand in front of a command, and is no part of it.
	opening = regexp.MustCompile(`^(?:[@( ]|(?:if|then|else|do|\{) )*`)
	onlyCd  = regexp.MustCompile(`^cd +(\S+)$`)
)

// span is where a simple command lies in a line. closes is true if a subshell ends with it.
type span struct {
	start, end int
	closes     bool
}

// spans cuts a line of shell at &&, || and semicolons. A pipeline stays whole.
func spans(line string) []span {
	var all []span
	start := 0
	for _, at := range append(separator.FindAllStringIndex(line, -1), []int{len(line), len(line)}) {
		text := line[start:at[0]]
		inSubstitution := strings.Count(text, "$(") > strings.Count(text, ")")
		inList := strings.HasPrefix(line[at[0]:], ";") && strings.Count(text, `"`)%2 == 1
		if at[0] < len(line) && (inSubstitution || inList) {
			continue
		}
		skipped := len(opening.FindString(text))
		text = strings.TrimSpace(text[skipped:])
		closes := strings.HasSuffix(text, ")") && strings.Count(text, ")") > strings.Count(text, "(")
		if closes {
			text = strings.TrimSpace(strings.TrimSuffix(text, ")"))
		}
		if text != "" {
			all = append(all, span{start + skipped, start + skipped + len(text), closes})
		}
		start = at[1]
	}
	return all
}

// split makes a command of each call of a generator in a line that does more, and one of each stretch between them.
// A stretch stays whole, for a loop may name the files that its body edits.
func (s *scripts) split(line command) []command {
	if path.Ext(line.file) == ".go" { // go generate has no shell
		return []command{line}
	}
	var parts []command
	dir, stretch := line.home, -1
	for _, at := range spans(line.written) {
		part := line
		part.partial, part.dir, part.written = true, dir, line.written[at.start:at.end]
		part.text = s.expand(line.file, part.written)
		switch found := onlyCd.FindStringSubmatch(part.text); {
		case found != nil:
			dir, stretch = part.resolve(found[1]), -1
		case part.generates():
			parts, stretch = append(parts, part), -1
		case stretch < 0:
			parts, stretch = append(parts, part), at.start
		default:
			last := &parts[len(parts)-1]
			last.written = line.written[stretch:at.end]
			last.text = s.expand(line.file, last.written)
		}
		if at.closes {
			dir, stretch = line.home, -1
		}
	}
	if len(parts) < 2 || !slices.ContainsFunc(parts, command.generates) {
		return []command{line}
	}
	return parts
}

// generates reports whether a command calls one of upstream's generators.
func (c command) generates() bool {
	_, isRun := parseRun(c)
	return isRun || clientTool.MatchString(c.written) || copyTool.MatchString(c.written) || schemeTool.MatchString(c.written)
}
