package deepcopy

import (
	"fmt"
	"go/types"
	"slices"
	"strings"

	"github.com/ctrlgen/ctrlgen/generator/internal/load"
)

// step is one statement of a deep copy. Op names the template that writes it.
type step struct {
	Op string
	// In and Out are addressable expressions.
	In, Out string
	// Type is the type to allocate, and Elem that of a map's values.
	Type, Elem string
	Steps      []step
}

// InAddr and OutAddr are pointers to the two expressions, and Receiver is In as the start of a method call.
func (s step) InAddr() string   { return address(s.In) }
func (s step) OutAddr() string  { return address(s.Out) }
func (s step) Receiver() string { return operand(s.In) }

func address(expr string) string {
	if pointer, ok := strings.CutPrefix(expr, "*"); ok {
		return pointer
	}
	return "&" + expr
}

// operand readies an expression for a selector, which dereferences one pointer by itself.
func operand(expr string) string {
	expr = strings.TrimPrefix(expr, "*")
	if strings.HasPrefix(expr, "*") {
		return "(" + expr + ")"
	}
	return expr
}

// problem is something that cannot be copied faithfully.
type problem struct {
	// field is the field of the outermost struct that leads to it.
	field        *types.Var
	what, remedy string
	invalid      bool
}

// copier plans the statements that make out a copy of in that shares no memory with it.
type copier struct {
	pkg    *types.Package
	chosen map[*types.TypeName]bool
	spell  func(types.Type) string

	field    *types.Var
	unfolded []*types.Named
	problems []problem
	// planned counts the copies in the current method. A type without methods is spelt out wherever it is held.
	planned int
}

func (c *copier) fail(remedy, format string, args ...any) []step {
	if !c.failed() {
		c.problems = append(c.problems, problem{field: c.field, what: fmt.Sprintf(format, args...), remedy: remedy})
	}
	return nil
}

// failed reports whether the current field has a problem. One is enough to name.
func (c *copier) failed() bool {
	return len(c.problems) > 0 && c.problems[len(c.problems)-1].field == c.field
}

// copy calls the type's method if it has or will get one, and else spells the copy out.
func (c *copier) copy(t types.Type, in, out string) []step {
	named, _ := types.Unalias(t).(*types.Named)
	var call step
	c.planned++
	switch {
	case c.failed():
		return nil
	case c.planned > load.MostFields:
		return c.fail("refer to large parts by name", "its copy would spell out more than %d fields", load.MostFields)
	case c.shallow(t):
		return []step{{Op: "assign", In: in, Out: out}}
	case named == nil:
		return c.unfold(t, in, out)
	case hasInto(named) || c.chosen[named.Obj()] && method(named, "DeepCopyInto") == nil:
		call = step{Op: "into", In: in, Out: out}
	case hasCopy(named):
		call = c.byCopyMethod(named, in, out)
	case load.Recurs(c.unfolded, named):
		return c.fail(
			"use another type, or give the type that holds it a DeepCopyInto method",
			"%s contains itself",
			describe(named),
		)
	default:
		c.unfolded = append(c.unfolded, named)
		defer func() { c.unfolded = c.unfolded[:len(c.unfolded)-1] }()
		return c.unfold(t, in, out)
	}
	if isContainer(t) { // other generators' methods turn nil into empty
		return []step{{Op: "unlessNil", In: in, Steps: []step{call}}}
	}
	return []step{call}
}

func (c *copier) byCopyMethod(named *types.Named, in, out string) step {
	if _, pointer := resultOf(method(named, "DeepCopy")).(*types.Pointer); pointer {
		return step{Op: "callAndDeref", In: in, Out: out}
	}
	return step{Op: "call", In: in, Out: out}
}

// unfold copies a value by its structure.
func (c *copier) unfold(t types.Type, in, out string) []step {
	s := step{In: in, Out: out}
	switch u := t.Underlying().(type) {
	case *types.Struct:
		return c.unfoldStruct(t, u, in, out)
	case *types.Pointer:
		from, to := "**in", "**out"
		if types.Unalias(t) != u { // a named pointer type lacks the methods of what it points to
			from, to = "(**in)", "(**out)"
		}
		s.Op, s.Type, s.Steps = "pointer", c.name(u.Elem()), c.copy(u.Elem(), from, to)
	case *types.Slice:
		s.Op, s.Type = "slice", c.name(t)
		if !c.shallow(u.Elem()) {
			s.Steps = c.copy(u.Elem(), "(*in)[i]", "(*out)[i]")
		}
	case *types.Array:
		s.Op, s.Steps = "array", c.copy(u.Elem(), "(*in)[i]", "(*out)[i]")
	case *types.Map:
		if !c.shallow(u.Key()) {
			return c.fail("use a string as the key", "its map key is %s", describe(u.Key()))
		}
		s.Op, s.Type = "map", c.name(t)
		if !c.shallow(u.Elem()) {
			s.Elem, s.Steps = c.name(u.Elem()), c.copy(u.Elem(), "val", "outVal")
		}
	case *types.Interface:
		named, _ := types.Unalias(t).(*types.Named)
		if named == nil ||
			!slices.ContainsFunc(
				slices.Collect(u.Methods()),
				func(m *types.Func) bool { return m.Name() == "DeepCopy"+named.Obj().Name() },
			) {
			return c.fail(
				"for free-form data use runtime.RawExtension or apiextensionsv1.JSON; or give the type a DeepCopyInto method",
				"it holds the interface %s",
				describe(t),
			)
		}
		s.Op, s.Type = "interface", named.Obj().Name()
	default:
		if u == types.Typ[types.Invalid] {
			c.problems = append(c.problems, problem{field: c.field, invalid: true})
			return nil
		}
		what := describe(t)
		if _, isFunc := t.(*types.Signature); isFunc { // its parameters are not loaded
			what = "func"
		}
		return c.fail(
			"an API type holds only data: move it to another type, or give this one a DeepCopyInto method",
			"it holds a %s",
			what,
		)
	}
	return []step{s}
}

func (c *copier) unfoldStruct(t types.Type, s *types.Struct, in, out string) []step {
	steps := []step{{Op: "assign", In: in, Out: out}}
	outer := c.field
	defer func() { c.field = outer }()
	for f := range s.Fields() {
		c.field = outer
		if outer == nil && f.Pkg() == c.pkg {
			c.field = f
		}
		switch {
		case f.Name() == "_" || c.shallow(f.Type()):
		case !f.Exported() && f.Pkg() != c.pkg:
			return c.fail("use another type, or give the type that holds it a DeepCopyInto method",
				"%s has the unexported field %s and no DeepCopyInto method", describe(t), f.Name())
		default:
			steps = append(steps, c.copy(f.Type(), operand(in)+"."+f.Name(), operand(out)+"."+f.Name())...)
		}
	}
	return steps
}

// name spells a type that the copy must allocate.
func (c *copier) name(t types.Type) string {
	if named, ok := t.(*types.Named); ok && !named.Obj().Exported() && named.Obj().Pkg() != nil && named.Obj().Pkg() != c.pkg {
		c.fail(
			"use another type, or give the type that holds it a DeepCopyInto method",
			"it holds the unexported type %s",
			describe(t),
		)
	}
	return c.spell(t)
}

// shallow reports whether an assignment is already a deep copy.
func (c *copier) shallow(t types.Type) bool {
	// What these two point to never changes. The types of net/netip hold a Handle.
	if load.Is(t, "time", "Time") || load.Is(t, "unique", "Handle") {
		return true
	}
	if named, ok := types.Unalias(t).(*types.Named); ok && hasCopyMethod(named) {
		return false
	}
	switch u := t.Underlying().(type) {
	case *types.Basic:
		return u.Kind() != types.Invalid && u.Kind() != types.UnsafePointer
	case *types.Array:
		return c.shallow(u.Elem())
	case *types.Struct:
		for f := range u.Fields() {
			if !c.shallow(f.Type()) {
				return false
			}
		}
		return true
	}
	return false
}

func describe(t types.Type) string {
	return types.TypeString(t, (*types.Package).Name)
}
