// Package yamlnode parses YAML into nodes and fills Go values from them, so that every fault has a line and a column.
package yamlnode

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// SyntaxError is the YAML parser's complaint.
type SyntaxError struct {
	// Line is 1 if the parser names none.
	Line    int
	Message string
}

var errorPrefix = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

// Parse returns the root node of each document, as far as the text has no syntax error.
func Parse(text []byte) ([]*yaml.Node, *SyntaxError) {
	var roots []*yaml.Node
	stream := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var doc yaml.Node
		err := stream.Decode(&doc)
		if errors.Is(err, io.EOF) {
			return roots, nil
		}
		if err != nil {
			syntax := &SyntaxError{Line: 1, Message: errorPrefix.ReplaceAllString(err.Error(), "")}
			if m := errorPrefix.FindStringSubmatch(err.Error()); m != nil && m[1] != "" {
				syntax.Line, _ = strconv.Atoi(m[1]) // it is all digits
			}
			return roots, syntax
		}
		roots = append(roots, doc.Content...)
	}
}

// Resolve returns the node that an alias stands for, and any other node as it is.
func Resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// IsNull reports whether a node is null, or a value left out.
func IsNull(n *yaml.Node) bool {
	return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null"
}

// Bool reads an unquoted scalar as kubectl does, by YAML 1.1.
func Bool(n *yaml.Node) (value, ok bool) {
	if n.Kind != yaml.ScalarNode || n.Style != 0 && n.Tag != "!!bool" {
		return false, false
	}
	switch n.Value {
	case "true", "True", "TRUE", "yes", "Yes", "YES", "y", "Y", "on", "On", "ON":
		return true, true
	case "false", "False", "FALSE", "no", "No", "NO", "n", "N", "off", "Off", "OFF":
		return false, true
	}
	return false, false
}
