package crdschema

import (
	"maps"
	"slices"

	"github.com/ctrlgen/ctrlgen/generator/internal/crddiff"
	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/internal/shared/admission"
)

// A node is a place in the schema of one version.
type node struct {
	kind   *model.Kind
	steps  []step
	schema *props
	// parent is nil unless the node is a field.
	parent *node
	// required is true if its parent asks for it, and it has no default.
	required bool
}

func (n node) member(key string) (node, bool) {
	schema, ok := n.schema.Properties[key]
	return node{
		kind: n.kind, steps: append(slices.Clip(n.steps), step{Key: key}), schema: &schema, parent: &n,
		required: slices.Contains(n.schema.Required, key) && schema.Default == nil,
	}, ok
}

func (n node) members() []node {
	var members []node
	for _, key := range slices.Sorted(maps.Keys(n.schema.Properties)) {
		member, _ := n.member(key)
		if !slices.Contains([]string{".apiVersion", ".kind", ".metadata", ".status." + admission.StatusLeftovers}, member.String()) {
			members = append(members, member)
		}
	}
	return members
}

func (n node) item() node {
	return node{kind: n.kind, steps: append(slices.Clip(n.steps), step{Element: true}), schema: crddiff.Element(n.schema)}
}

func (n node) key() string { return n.steps[len(n.steps)-1].Key }

func (n node) version() string { return n.kind.Package.Version }

func (n node) String() string { return crddiff.Path(n.steps...) }

// place returns its path from the item that it lies in, or from the object.
func (n node) place() model.Place {
	var path []string
	for _, s := range n.steps {
		if s.Element {
			path = []string{model.ItemKey}
		} else {
			path = append(path, s.Key)
		}
	}
	return model.Place{Path: path}
}

// A comparison finds the differences within one scope: the object, or an item of a list or a map. Fields move only within that.
type comparison struct {
	*builder
	hub node
	// paired holds the spoke's counterpart of each of the hub's nodes, by the latter's path. whole are those of them that
	// are converted as one value.
	paired map[string]node
	whole  map[string]bool
	found  []model.Difference
	// unpaired holds the spoke's fields that the hub lacks, by the path of their parent in the hub.
	unpaired map[string][]node
}

func (b *builder) compare(spoke, hub *model.Kind, spokeSchema, hubSchema *props) []model.Difference {
	return b.compareScope(node{kind: spoke, schema: spokeSchema}, node{kind: hub, schema: hubSchema})
}

func (b *builder) compareScope(own, hub node) []model.Difference {
	c := &comparison{builder: b, hub: hub, paired: map[string]node{}, whole: map[string]bool{}, unpaired: map[string][]node{}}
	c.pair(own, hub, goField{}, false)
	c.addHubOnlyFields(hub)
	return c.found
}

// pair compares two nodes that are the same field.
func (c *comparison) pair(own, hub node, f goField, moved bool) {
	if other, taken := c.paired[hub.String()]; taken {
		c.errorf(c.positionOf(own), "both %s and %s of %s would be %s of %s", other, own, own.version(), hub, hub.version()).
			Fix("give one of them another field of the hub with +%s:hub=...", marker.ConvertName)
		return
	}
	c.paired[hub.String()] = own
	d := model.Difference{Own: own.place(), Hub: hub.place()}
	switch ownShape, hubShape := shapeOf(own.schema), shapeOf(hub.schema); {
	case f.args.ToHub != "" || f.args.FromHub != "":
		c.whole[hub.String()] = true
		d.Own.Schema, d.Hub.Schema = encodeSchema(own.schema), encodeSchema(hub.schema)
		c.findFunctions(&d, own, hub, f)
		c.refuseTakenRecord(own)
		c.refuseTakenRecord(hub)
		c.found = append(c.found, d)
		return
	case ownShape != hubShape:
		c.whole[hub.String()] = true
		c.reportShape(own, hub, ownShape, hubShape)
	case crddiff.Element(own.schema) != nil:
		d.Items = c.compareScope(own.item(), hub.item())
	default:
		for _, member := range own.members() {
			c.follow(member, hub)
		}
	}
	if len(d.Items) > 0 {
		d.Own.Keys, d.Hub.Keys = own.schema.XListMapKeys, hub.schema.XListMapKeys
	}
	if len(d.Items) > 0 && own.schema.Type == "array" {
		d.Own.Schema, d.Hub.Schema = encodeDefaults(own.schema), encodeDefaults(hub.schema)
	}
	if moved || len(d.Items) > 0 {
		c.found = append(c.found, d)
	}
}

// follow compares a field with the hub's, given the counterpart of its parent.
func (c *comparison) follow(own, parent node) {
	f := c.fieldAt(own.kind, own.steps)
	hub, found := parent.member(own.key())
	switch {
	case f.args.Hub != "":
		c.move(own, &parent, f)
	case found:
		c.pair(own, hub, f, false)
	default:
		c.refuseFunctionsAlone(own, f)
		place := c.placeOfUnpaired(own, parent, c.pairIfMoved)
		c.found = append(c.found, model.Difference{Own: place})
		if f.field != nil && f.marker == nil { // a dependency's field can take no marker
			c.unpaired[parent.String()] = append(c.unpaired[parent.String()], own)
		}
	}
}

// move pairs a field with the one that its marker names. parent is nil if the hub lacks that.
func (c *comparison) move(own node, parent *node, f goField) {
	if hub, found := c.findInHub(own, parent, f); found {
		stays := parent != nil && hub.parent.String() == parent.String() && hub.key() == own.key()
		c.pair(own, hub, f, !stays)
	}
}

// pairIfMoved pairs a field whose parent the hub lacks, and reports whether it has a marker for that.
func (c *comparison) pairIfMoved(own node) bool {
	f := c.fieldAt(own.kind, own.steps)
	if f.args.Hub == "" {
		c.refuseFunctionsAlone(own, f)
		return false
	}
	c.move(own, nil, f)
	return true
}

// addHubOnlyFields adds the fields below a paired node that only the hub has.
func (c *comparison) addHubOnlyFields(hub node) {
	own := c.paired[hub.String()]
	var hubOnly []node
	for _, member := range hub.members() {
		if c.whole[hub.String()] {
			c.refuseMovesInto(hub, member)
		} else if !c.visitIfPaired(member) {
			place := c.placeOfUnpaired(member, own, c.visitIfPaired)
			c.found = append(c.found, model.Difference{Hub: place})
			hubOnly = append(hubOnly, member)
		}
	}
	c.warnOfRenames(c.unpaired[hub.String()], hubOnly)
}

// warnOfDefault is for a field that only one version has. A read fills in the defaults of the stored version alone. The
// conversion cannot add them, for an apply could then never remove the field.
func (c *comparison) warnOfDefault(n, otherParent node) {
	if n.schema.Default != nil && otherParent.kind.MarkedStorage {
		c.warnf(c.positionOf(n), "an object that is stored as %s is read without the default of %s", otherParent.version(), n).
			Fix("give %s this field too, or have its readers expect it to be absent while that version is stored", otherParent.version())
	}
}

// visitIfPaired reports whether a node is paired, and if so adds the fields below it that only the hub has.
func (c *comparison) visitIfPaired(hub node) bool {
	_, ok := c.paired[hub.String()]
	if ok {
		c.addHubOnlyFields(hub)
	}
	return ok
}

func (c *comparison) refuseMovesInto(whole, hub node) {
	if own, ok := c.paired[hub.String()]; ok {
		c.errorf(c.positionOf(own), "%s of %s cannot move into %s, which is converted as a whole", own, own.version(), whole).
			Fix("convert a field that holds both with one pair of functions")
	}
	for _, member := range hub.members() {
		c.refuseMovesInto(whole, member)
	}
}

// remainder returns the schema of a field that only one version has, less the fields in it that the other has elsewhere. It
// is a wrapper if there are any. Then the conversion makes it for them, with nothing else in it.
func (c *comparison) remainder(n, otherParent node, isElsewhere func(node) bool) (_ *props, isWrapper bool) {
	rest := *n.schema
	rest.Properties, rest.Required = maps.Clone(rest.Properties), slices.Clone(rest.Required)
	var others []node
	for _, member := range n.members() {
		isMade := isElsewhere(member)
		if isMade {
			delete(rest.Properties, member.key())
		} else {
			var schema *props
			schema, isMade = c.remainder(member, otherParent, isElsewhere)
			rest.Properties[member.key()] = *schema
		}
		if isMade {
			isWrapper = true
			rest.Required = slices.DeleteFunc(rest.Required, func(key string) bool { return key == member.key() })
		} else {
			others = append(others, member)
		}
	}
	for _, member := range others {
		if isWrapper && member.required {
			c.refuseRequired(member, otherParent)
		}
	}
	if isWrapper { // these speak of the whole, which the rest alone need not satisfy
		rest.MinProperties, rest.AllOf, rest.AnyOf, rest.OneOf, rest.Not = nil, nil, nil, nil, nil
	}
	return &rest, isWrapper
}

func (c *comparison) refuseRequired(n, otherParent node) {
	c.errorf(c.positionOf(n), "only %s has %s, and requires it, so an object of %s has no value for it", n.version(), n, otherParent.version()).
		Fix("make it optional, or give it a default; if it is renamed, put `// +%s:hub=NAME` on the field that is not the hub's", marker.ConvertName)
}

// placeOfUnpaired returns the place of a field that only one version has, given its parent in the other.
// isElsewhere is called once for each field within it, and may add differences.
func (c *comparison) placeOfUnpaired(n, otherParent node, isElsewhere func(node) bool) model.Place {
	rest, isWrapper := c.remainder(n, otherParent, isElsewhere)
	switch {
	case isOpen(otherParent.schema):
		c.errorf(c.positionOf(n), "only %s declares %s, but %s keeps unknown fields there", n.version(), n, otherParent.version()).
			Fix("declare it in both")
	case n.required && !isWrapper:
		c.refuseRequired(n, otherParent)
	case n.kind.StatusSubresource && n.String() == ".status":
		c.errorf(c.positionOf(n), "only %s has a status", n.version()).Fix("give %s one too", otherParent.version())
	}
	c.warnOfDefault(n, otherParent)
	place := n.place()
	place.Schema = encodeSchema(rest)
	return place
}

// shapeOf describes a schema but for its parts. Where it differs, a value cannot be passed on as it is.
func shapeOf(s *props) string {
	shape := s.Type
	switch {
	case s.XIntOrString:
		shape = "int-or-string"
	case s.Type == "":
		shape = "any"
	case s.Type == "object" && crddiff.Element(s) != nil:
		shape = "map"
	case s.Type == "integer" && s.Format == "":
		shape = "int64"
	case s.Type == "integer":
		shape = s.Format
	case s.Format != "":
		shape += " of format " + s.Format
	}
	if s.XEmbeddedResource {
		shape += " with a resource"
	}
	if isOpen(s) {
		shape += " with unknown fields"
	}
	if s.Nullable {
		shape += " or null"
	}
	return shape
}

func isOpen(s *props) bool { return s.XPreserveUnknownFields != nil && *s.XPreserveUnknownFields }
