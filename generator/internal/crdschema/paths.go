package crdschema

import (
	"cmp"
	"fmt"
	"go/types"
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/client-go/util/jsonpath"
	"sigs.k8s.io/controller-tools/pkg/crd"
	crdmarkers "sigs.k8s.io/controller-tools/pkg/crd/markers"

	"github.com/ctrlgen/ctrlgen/generator/internal/crddiff"
	"github.com/ctrlgen/ctrlgen/generator/internal/diag"
	"github.com/ctrlgen/ctrlgen/generator/internal/load"
	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
	"github.com/ctrlgen/ctrlgen/generator/internal/model/jsonform"
)

// checkPaths compares the paths of a printer column or of the scale subresource with the schema. The server installs
// a CRD whatever they are.
func (b *builder) checkPaths(kind *model.Kind, m marker.Marker, value crd.SpecMarker, root *props) {
	switch value := value.(type) {
	case crdmarkers.PrintColumn:
		b.checkColumn(kind, m, value, root)
	case crdmarkers.SubresourceScale:
		b.checkScalePath(kind, m, value.SpecPath, "integer", root)
		b.checkScalePath(kind, m, value.StatusPath, "integer", root)
		if value.SelectorPath != nil {
			b.checkScalePath(kind, m, *value.SelectorPath, "string", root)
		}
	}
}

func (b *builder) checkColumn(kind *model.Kind, m marker.Marker, column crdmarkers.PrintColumn, root *props) {
	if !strings.HasPrefix(column.JSONPath, ".") {
		return // the server refuses that
	}
	parsed, err := jsonpath.Parse(column.Name, "{"+column.JSONPath+"}")
	if err != nil {
		b.warnf(m.Pos, "the path of the column %s does not parse, so the server would drop it and all that follow: %v", column.Name, err).
			Fix(`write it as in .status.conditions[?(@.type=='Ready')].status`)
		return
	}
	w := pathWalker{kind: kind, root: root}
	end := w.follow(root, parsed.Root)
	if w.fault == "" && end != nil && !shows(column.Type, end) {
		w.fault, w.remedy = fmt.Sprintf("it has the type %s, and leads to %s", column.Type, end.Type), "give it type=string, which shows any value"
	}
	if w.fault != "" {
		b.warnf(m.Pos, "the column %s of %s is always empty: %s", column.Name, kind.Name, w.fault).Fix("%s", w.remedy)
	}
}

// shows reports whether a column of some type can show a value.
func shows(columnType string, s *props) bool {
	switch columnType {
	case "integer", "number":
		return s.Type == "" || s.Type == "integer" || s.Type == "number"
	case "boolean":
		return s.Type == "" || s.Type == "boolean"
	case "date":
		return s.Type == "" || s.Type == "string"
	}
	return true
}

// checkScalePath reads a path as the server does, which knows only keys between dots.
func (b *builder) checkScalePath(kind *model.Kind, m marker.Marker, path, want string, root *props) {
	if !strings.HasPrefix(path, ".spec.") && !strings.HasPrefix(path, ".status.") {
		return // the server refuses that
	}
	w, end := pathWalker{kind: kind, root: root}, root
	for key := range strings.SplitSeq(path[1:], ".") {
		end = w.field(end, key)
	}
	if w.fault == "" && end != nil && end.Type != "" && end.Type != want {
		w.fault, w.remedy = fmt.Sprintf("it leads to %s, and must lead to %s", end.Type, want), "name a field of that type"
	}
	if w.fault != "" {
		b.warnf(m.Pos, "the scale subresource of %s cannot use %s: %s", kind.Name, path, w.fault).Fix("%s", w.remedy)
	}
}

// pathWalker follows a path through a schema. A nil schema stands for a value of which nothing is known.
type pathWalker struct {
	kind *model.Kind
	root *props
	// walked is the path so far. fault is the first one.
	walked, fault, remedy string
}

func (w *pathWalker) fail(fault, remedy string) *props {
	if w.fault == "" {
		w.fault, w.remedy = cmp.Or(w.walked, "the object")+" "+fault, remedy
	}
	return nil
}

func (w *pathWalker) follow(s *props, node jsonpath.Node) *props {
	switch node := node.(type) {
	case *jsonpath.ListNode:
		for _, next := range node.Nodes {
			s = w.follow(s, next)
		}
		return s
	case *jsonpath.FieldNode:
		return w.field(s, node.Value)
	case *jsonpath.ArrayNode:
		return w.item(s)
	case *jsonpath.FilterNode:
		item := w.item(s)
		walked := w.walked
		w.follow(item, node.Left)
		w.walked = walked
		return item
	}
	return nil
}

func (w *pathWalker) item(s *props) *props {
	switch {
	case s == nil || s.Type == "":
		return nil
	case s.Type != "array":
		return w.fail("is no list", "remove the brackets")
	}
	w.walked += "[]"
	return crddiff.Element(s)
}

func (w *pathWalker) field(s *props, key string) *props {
	if s == nil || key == "" {
		return s
	}
	property, declared := s.Properties[key]
	switch {
	case key == "metadata" && s == w.root:
		w.walked = ".metadata"
		return outline(jsonform.FieldType(w.kind.Decl.Obj.Type(), "metadata"))
	case declared:
		w.walked += "." + key
		return &property
	case s.Type == "array":
		return w.fail("is a list", "pick its items in a column with [*], [0] or a filter; scale cannot reach into a list")
	case s.AdditionalProperties != nil:
		w.walked += "." + key
		return crddiff.Element(s)
	case s.Type == "" || s.XEmbeddedResource || isOpen(s):
		return nil
	case len(s.Properties) == 0:
		return w.fail("has no fields", "end the path there, and put a backslash before a dot within a column's key")
	}
	return w.fail("has no field "+key, diag.Choose(key, slices.Sorted(maps.Keys(s.Properties))))
}

// outline describes an object's own metadata, or a part of it. The schema of a CRD leaves that out.
func outline(t types.Type) *props {
	switch form := jsonform.Of(t); form.Kind {
	case jsonform.Struct:
		s := &props{Type: "object", Properties: map[string]props{}}
		for _, f := range form.Fields() {
			s.Properties[f.Key] = *outline(f.Type())
		}
		return s
	case jsonform.Map:
		return &props{Type: "object", AdditionalProperties: &apiextensionsv1.JSONSchemaPropsOrBool{Schema: outline(form.Elem)}}
	case jsonform.List:
		return &props{Type: "array", Items: &apiextensionsv1.JSONSchemaPropsOrArray{Schema: outline(form.Elem)}}
	case jsonform.String:
		return &props{Type: "string"}
	case jsonform.Integer:
		return &props{Type: "integer"}
	case jsonform.Bool:
		return &props{Type: "boolean"}
	default:
		if load.Is(form.Type, model.MetaV1, "Time") {
			return &props{Type: "string"}
		}
		return &props{}
	}
}
