package clients

import (
	"encoding/json"
	"go/types"
	"maps"
	"slices"
	"strconv"

	"github.com/ctrlgen/ctrlgen/generator/internal/model/jsonform"
)

// mapValue describes the values of a map. No marker makes them nullable, but CRD YAML can.
func (s schemaBuilder) mapValue(t types.Type, depth int) mergeType {
	described := s.typeOf(t, nil, depth)
	if described.NamedType == anyDeduced {
		if s.fromCRD {
			return described
		}
		return s.unshared(described) // by its name, the fake would take it for an unknown key, whose null stays
	}
	switch t.Underlying().(type) {
	case *types.Pointer, *types.Slice, *types.Map:
		described.nullable = s.fromCRD
	default:
		described.nullable = s.fromCRD && jsonform.Of(t).Marshals() // raw JSON holds a null with no pointer
	}
	return described
}

// nameNullables replaces each nullable type with a copy whose name tells the fake clientset to keep its nulls.
func (s schemaBuilder) nameNullables() error {
	n := nullables{names: map[string]string{}, types: map[string]mergeType{}}
	for _, name := range slices.Sorted(maps.Keys(s.types)) {
		s.types[name] = n.replace(s.types[name])
	}
	for name, t := range n.types {
		s.types[name] = s.unshared(t)
	}
	return n.err
}

type nullables struct {
	// names are by the JSON of a type, and types by those names.
	names map[string]string
	types map[string]mergeType
	err   error
}

func (n *nullables) replace(t mergeType) mergeType {
	t.List, t.Map = n.replaceWithin(t.List), n.replaceWithin(t.Map)
	if !t.nullable {
		return t
	}
	spelling, err := json.Marshal(t)
	if err != nil {
		n.err = err
	}
	name, ok := n.names[string(spelling)]
	if !ok {
		name = "nullable " + strconv.Itoa(len(n.names))
		n.names[string(spelling)], n.types[name] = name, t
	}
	return mergeType{NamedType: name}
}

func (n *nullables) replaceWithin(c *container) *container {
	if c == nil {
		return nil
	}
	c = new(*c)
	c.Fields = slices.Clone(c.Fields)
	for i, field := range c.Fields {
		c.Fields[i].Type = n.replace(field.Type)
	}
	if c.Element != nil {
		c.Element = new(n.replace(*c.Element))
	}
	return c
}
