package crdread

import (
	"iter"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/yamlnode"
)

// Pos returns the position of the key or item at a path such as "spec", "versions", "0".
// Where the text ends before the path does, it returns the last position on the way.
func (c *CRD) Pos(path ...string) diag.Position {
	n := find(c.node, path...)
	return diag.Position{Filename: c.file, Line: n.Line, Column: n.Column}
}

// SchemaPos is Pos for a path such as "properties", "spec" in the schema of the version with the given index.
func (c *CRD) SchemaPos(version int, path ...string) diag.Position {
	prefix := []string{"spec", "versions", strconv.Itoa(version), "schema", "openAPIV3Schema"}
	if _, spec := lookup(c.node, "spec"); scalar(c.node, "apiVersion") != apiV1 {
		if _, shared := lookup(spec, "validation"); shared != nil {
			prefix = []string{"spec", "validation", "openAPIV3Schema"}
		}
	}
	return c.Pos(append(prefix, path...)...)
}

func find(n *yaml.Node, path ...string) *yaml.Node {
	at := n
	for _, step := range path {
		key, value := lookup(n, step)
		if i, err := strconv.Atoi(step); err == nil && n.Kind == yaml.SequenceNode && i >= 0 && i < len(n.Content) {
			key, value = n.Content[i], yamlnode.Resolve(n.Content[i])
		}
		if key == nil {
			break
		}
		at, n = key, value
	}
	return at
}

// entry is a key of a mapping with its value, neither of them an alias.
type entry struct {
	key, value *yaml.Node
	// merged marks an entry that a << key brought in. An earlier entry of the same key overrides it.
	merged bool
}

// entries yields the own entries of a mapping, then the merged ones. For any other node it yields nothing.
func entries(n *yaml.Node) iter.Seq[entry] {
	return func(yield func(entry) bool) { visitEntries(n, false, yield) }
}

func visitEntries(n *yaml.Node, merged bool, yield func(entry) bool) bool {
	if n == nil || n.Kind != yaml.MappingNode {
		return true
	}
	var bases []*yaml.Node
	for i := 0; i+1 < len(n.Content); i += 2 {
		key, value := yamlnode.Resolve(n.Content[i]), yamlnode.Resolve(n.Content[i+1])
		switch merge := key.Tag == "!!merge"; {
		case merge && value.Kind == yaml.SequenceNode:
			bases = append(bases, value.Content...)
		case merge && value.Kind == yaml.MappingNode:
			bases = append(bases, value)
		case !yield(entry{key, value, merged}):
			return false
		}
	}
	for _, base := range bases {
		if !visitEntries(yamlnode.Resolve(base), true, yield) {
			return false
		}
	}
	return true
}

func lookup(n *yaml.Node, name string) (key, value *yaml.Node) {
	for e := range entries(n) {
		if e.key.Value == name {
			return e.key, e.value
		}
	}
	return nil, nil
}

// scalar returns the text under a key of a mapping, or "".
func scalar(n *yaml.Node, name string) string {
	if _, value := lookup(n, name); value != nil && !yamlnode.IsNull(value) {
		return value.Value
	}
	return ""
}

// equalNodes compares what two nodes say, however they are written.
func equalNodes(a, b *yaml.Node) bool {
	a, b = yamlnode.Resolve(a), yamlnode.Resolve(b)
	if a.Kind != b.Kind || a.Value != b.Value || len(a.Content) != len(b.Content) {
		return false
	}
	for i := range a.Content {
		if !equalNodes(a.Content[i], b.Content[i]) {
			return false
		}
	}
	return true
}
