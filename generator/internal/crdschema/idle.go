package crdschema

import (
	"github.com/ctrlgen/ctrlgen/generator/internal/load"
	"github.com/ctrlgen/ctrlgen/generator/internal/marker"
	"github.com/ctrlgen/ctrlgen/generator/internal/model"
)

// warnOfIdleMarkers reports each +ctrlgen:convert that no conversion has read. Kinds may share a type, so it needs all CRDs.
func (b *builder) warnOfIdleMarkers(built []definition) {
	for _, def := range built {
		for _, kind := range def.Kinds {
			if b.diags.Failed() && !kind.IsHub() {
				continue // a fault may have ended the comparison early
			}
			for _, m := range b.convertMarkersOf(kind) {
				if !b.heeded[m.Pos] {
					b.warnOfIdleMarker(m, kind, def.Conversion)
				}
			}
		}
	}
}

// convertMarkersOf leaves out those of other packages in a run for some packages, which may lack the kind that they are for.
func (b *builder) convertMarkersOf(kind *model.Kind) marker.List {
	var markers marker.List
	for _, decl := range model.Reachable(b.program, []*load.TypeDecl{kind.Decl}) {
		if !editable(b.program, decl) || len(b.api.Outside) > 0 && decl.Package != kind.Decl.Package {
			continue
		}
		if s := load.StructOf(decl.Obj.Type()); s != nil {
			for field := range s.Fields() {
				markers = append(markers, b.program.FieldMarkers(field).Under(marker.ConvertName)...)
			}
		}
	}
	return markers
}

func (b *builder) warnOfIdleMarker(m marker.Marker, kind *model.Kind, conversion *model.Conversion) {
	switch {
	case kind.IsHub():
		b.warnf(m.Pos, "+%s has no effect in the hub", marker.ConvertName).
			Fix("remove it, and put one on the other version's field if that differs")
	case conversion == nil:
		b.warnf(m.Pos, "+%s has no effect, since no version of %s is the hub", marker.ConvertName, kind.Kind).
			Fix("remove it, or put `// +%s` on another version", marker.ConversionName)
	case kind.Decl.Method("ConvertTo") != nil:
		b.warnf(m.Pos, "+%s has no effect, since ConvertTo and ConvertFrom convert %s", marker.ConvertName, kind.Name).
			Fix("remove it, or remove those methods")
	default:
		b.warnf(m.Pos, "+%s has no effect on this field", marker.ConvertName).
			Fix("remove it: it counts neither within a field that functions convert, nor in the items of a list that the hub lacks")
	}
}
