package children

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
	"github.com/ctrlgen/ctrlgen/runtime/internal/write"
)

// foreignFields returns the fields of others that made the server refuse an apply. It
// returns none if the desired state is at fault, or if it cannot tell.
func (s *Set) foreignFields(ctx context.Context, w write.Writer, d *desired, refusal error) (fields []ForeignField) {
	causes := invalidCauses(refusal)
	if len(causes) == 0 {
		return nil
	}
	live, err := s.read(ctx, d.key)
	if err != nil {
		return nil
	}
	res := s.Cache.Resource()
	manifest := d.manifest(res)
	merged, err := afterApply(live, manifest, w.Manager)
	if err != nil {
		return nil
	}
	t := trial{causes: causes, live: live.tree, merged: merged, send: func(patch jsontree.Object) error {
		_, err := s.Cache.Client().Patch(ctx, res, d.key, kube.Patch{Manager: w.Manager, Body: patch, DryRun: true})
		return err
	}}
	for _, group := range suspects(live, manifest, w.Manager, causes) {
		for _, guilty := range t.confirm(group) {
			fields = append(fields, ForeignField{Path: strings.TrimPrefix(guilty.path.String(), "."), Manager: guilty.manager})
		}
		if len(fields) > 0 {
			break
		}
	}
	return fields
}

// suspect is a field that we do not list. A default has no manager.
type suspect struct {
	path    fieldpath.Path
	manager string
}

// suspects returns the fields near those that the server complains of, grouped by nearness.
func suspects(live snapshot, manifest jsontree.Object, manager string, causes []metav1.StatusCause) [][]suspect {
	nearest := make([][]suspect, unrelated)
	for _, entry := range live.meta.ManagedFields {
		fields, err := fieldsOf(entry)
		if err != nil || appliedBy(entry, manager) {
			continue
		}
		for _, path := range unlisted(fields, manifest, fieldpath.NewSet()) {
			if near := nearness(path, causes); near != unrelated {
				nearest[near] = append(nearest[near], suspect{path, entry.Manager})
			}
		}
	}
	for _, cause := range causes {
		path := parsePath(cause.Field)
		known := slices.ContainsFunc(nearest[defaulted], func(other suspect) bool { return other.path.Equals(path) })
		if !known && lists(live.tree, path) && !lists(manifest, path) {
			nearest[defaulted] = append(nearest[defaulted], suspect{path: path})
		}
	}
	return nearest
}

// How near a field is to the one that the server complains of, the nearest first. Of two
// fields that exclude each other, the server names either.
const (
	named = iota
	beside
	around
	defaulted
	unrelated
)

func nearness(path fieldpath.Path, causes []metav1.StatusCause) int {
	near, field := unrelated, outline(path)
	for _, cause := range causes {
		complaint := outline(parsePath(cause.Field))
		switch {
		case len(complaint) == 0:
		case hasPrefix(field, complaint):
			near = named
		case len(field) == len(complaint) && hasPrefix(field, complaint[:len(complaint)-1]):
			near = min(near, beside)
		case hasPrefix(complaint, field):
			near = min(near, around)
		}
	}
	return near
}

func hasPrefix(path, prefix []string) bool {
	return len(path) >= len(prefix) && slices.Equal(path[:len(prefix)], prefix)
}

// outline returns the names in a path, with "" for any item. A refusal counts the items
// of the merged object, which nobody else gets to see.
func outline(path fieldpath.Path) []string {
	names := make([]string, len(path))
	for i, element := range path {
		if element.FieldName != nil {
			names[i] = *element.FieldName
		}
	}
	return names
}

var pathElement = regexp.MustCompile(`\[[^\]]*\]|[^.\[]+`)

// parsePath reads the path in a refusal, such as spec.ports[0].name or data[key].
func parsePath(text string) (path fieldpath.Path) {
	for _, part := range pathElement.FindAllString(text, -1) {
		name := strings.Trim(part, "[]")
		index, err := strconv.Atoi(name)
		if err == nil && name != part && index >= 0 {
			path = append(path, fieldpath.PathElement{Index: &index})
		} else {
			path = append(path, fieldpath.PathElement{FieldName: &name})
		}
	}
	return path
}
