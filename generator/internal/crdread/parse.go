package crdread

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/yamlnode"
)

// templateAction matches an action that starts a line, an item or a value. One inside prose or a comment does not count.
var templateAction = regexp.MustCompile(`(?m)^[ \t]*(?:- +)?(?:[\w./-]+: +"?)?(\{\{)`)

// parse returns the root node of each document.
func (r *reader) parse(text []byte) ([]*yaml.Node, bool) {
	var jsonErr error
	if start := bytes.TrimSpace(text); len(start) > 0 && (start[0] == '{' || start[0] == '[') {
		// The YAML parser refuses some JSON: surrogate pairs, long keys, several values in a row.
		docs, err := parseJSON(text)
		if err == nil {
			return docs, true
		}
		jsonErr = err
	}
	docs, yamlErr := yamlnode.Parse(text)
	if yamlErr == nil {
		for _, doc := range docs {
			if n := templateNode(doc); n != nil {
				r.template(r.pos(n))
				return nil, false
			}
		}
		return docs, true
	}

	pos := diag.Position{Filename: r.file, Line: yamlErr.Line, Column: 1}
	var syntax *json.SyntaxError
	switch action := templateAction.FindSubmatchIndex(text); {
	case strings.Contains(yamlErr.Message, "exceeded max depth"):
		r.tooDeep(pos)
	case action != nil:
		r.template(r.offsetPos(text, action[2]))
	case errors.As(jsonErr, &syntax):
		r.errorf(r.offsetPos(text, max(int(syntax.Offset)-1, 0)), "invalid JSON: %v", syntax).Fix("fix the syntax")
	default:
		pos, remedy := r.syntaxRemedy(text, pos)
		r.errorf(pos, "invalid YAML: %s", yamlErr.Message).Fix("%s", remedy)
	}
	return nil, false
}

// syntaxRemedy looks for what editors, web pages and merges leave in a file, which the parser's messages do not name.
func (r *reader) syntaxRemedy(text []byte, pos diag.Position) (diag.Position, string) {
	for _, cause := range [][2]string{
		{"(?m)^(```)", "remove the Markdown fences around the YAML"},
		{`(?m)^(<<<<<<<) `, "resolve the merge conflict"},
		{`(?m)^ *(\t)[ \t]*(?:- |[\w-]+:)`, "indent with spaces, not tabs"},
		{`(?m)^ *(?:- )?(?:[\w-]+:)?(\x{A0})`, "replace the no-break spaces with ordinary ones"},
	} {
		if found := regexp.MustCompile(cause[0]).FindSubmatchIndex(text); found != nil {
			return r.offsetPos(text, found[2]), cause[1]
		}
	}
	return pos, "fix the syntax on or just after this line"
}

func (r *reader) template(pos diag.Position) {
	r.errorf(pos, "this is a Helm template, not plain YAML").
		Fix("render it first, and use the result: helm template CHART --include-crds > crds.yaml")
}

// templateNode finds an unquoted {{ action }}, which YAML reads as a mapping whose key is a mapping.
func templateNode(n *yaml.Node) *yaml.Node {
	inBraces := n.Kind == yaml.MappingNode && n.Style&yaml.FlowStyle != 0
	if inBraces && len(n.Content) > 0 && n.Content[0].Kind == yaml.MappingNode {
		return n
	}
	for _, child := range n.Content {
		if found := templateNode(child); found != nil {
			return found
		}
	}
	return nil
}

// parseJSON gives a stream of JSON values the nodes that the YAML parser would.
func parseJSON(text []byte) ([]*yaml.Node, error) {
	// Whole values are checked first, because only Decode bounds the depth and counts offsets from the start.
	for check := json.NewDecoder(bytes.NewReader(text)); ; {
		if err := check.Decode(new(json.RawMessage)); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
	}
	stream := json.NewDecoder(bytes.NewReader(text))
	stream.UseNumber()
	open := []*yaml.Node{{}}
	offset, line, column := 0, 1, 1
	for {
		// Move past the last token and the separators after it, to where the next one starts.
		end := int(stream.InputOffset())
		for ; offset < len(text) && (offset < end || strings.IndexByte(" \t\n,:", text[offset]) >= 0); offset++ {
			if text[offset] == '\n' {
				line, column = line+1, 1
			} else if utf8.RuneStart(text[offset]) {
				column++
			}
		}
		token, err := stream.Token()
		if errors.Is(err, io.EOF) {
			return open[0].Content, nil
		} else if err != nil {
			return nil, err
		}
		n := &yaml.Node{Kind: yaml.ScalarNode, Line: line, Column: column}
		switch token {
		case json.Delim('}'), json.Delim(']'):
			open = open[:len(open)-1]
			continue
		case json.Delim('{'):
			n.Kind = yaml.MappingNode
		case json.Delim('['):
			n.Kind = yaml.SequenceNode
		case nil:
			n.Value = "null"
		default:
			n.Value = fmt.Sprint(token)
			if _, ok := token.(string); ok {
				n.Style = yaml.DoubleQuotedStyle
			}
		}
		parent := open[len(open)-1]
		parent.Content = append(parent.Content, n)
		if n.Kind != yaml.ScalarNode {
			open = append(open, n)
		}
	}
}
