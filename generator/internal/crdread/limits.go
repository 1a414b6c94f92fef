package crdread

import (
	"go.yaml.in/yaml/v3"

	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
)

// The limits of one source. docs/crd-input.md states them.
const (
	maxBytes      = 64 << 20
	maxDepth      = 512
	maxAliasNodes = 250_000
	maxAliasBytes = 32 << 20
)

// extent is the size of a node once its aliases are expanded.
type extent struct{ nodes, bytes, depth int }

// meter measures documents without expanding them, in time linear in their text.
type meter struct {
	*reader
	anchors map[*yaml.Node]extent
	aliased extent
}

// withinLimits must succeed before anything follows an alias.
func (r *reader) withinLimits(docs []*yaml.Node) bool {
	m := meter{reader: r, anchors: map[*yaml.Node]extent{}}
	for _, doc := range docs {
		if _, ok := m.measure(doc, 0); !ok {
			return false
		}
	}
	return true
}

func (m *meter) measure(n *yaml.Node, above int) (extent, bool) {
	size := extent{nodes: 1, bytes: len(n.Value), depth: 1}
	if n.Kind == yaml.AliasNode {
		// An anchor comes before its aliases, so one that is not measured yet encloses this alias.
		var measured bool
		size, measured = m.anchors[n.Alias]
		if !measured {
			m.errorf(m.pos(n), "alias *%s contains itself", n.Value).
				Fix("a schema cannot be recursive: end it with x-kubernetes-preserve-unknown-fields: true")
			return size, false
		}
		m.aliased.nodes += size.nodes
		m.aliased.bytes += size.bytes
		if m.aliased.nodes > maxAliasNodes || m.aliased.bytes > maxAliasBytes {
			m.errorf(m.pos(n), "aliases expand past the limit of %d nodes or %d MiB", maxAliasNodes, maxAliasBytes>>20).
				Fix("use fewer aliases, or split the file")
			return size, false
		}
	}
	if above+size.depth > maxDepth {
		m.tooDeep(m.pos(n))
		return size, false
	}
	for _, child := range n.Content {
		inner, ok := m.measure(child, above+1)
		if !ok {
			return size, false
		}
		size = extent{size.nodes + inner.nodes, size.bytes + inner.bytes, max(size.depth, 1+inner.depth)}
	}
	if n.Anchor != "" {
		m.anchors[n] = size
	}
	return size, true
}

func (r *reader) tooDeep(pos diag.Position) {
	r.errorf(pos, "nesting is deeper than the limit of %d levels", maxDepth).
		Fix("end the schema sooner with x-kubernetes-preserve-unknown-fields: true")
}
