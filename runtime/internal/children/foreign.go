package children

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
	"github.com/ctrlgen/ctrlgen/runtime/internal/write"
)

// foreignFields returns the fields of others that made the server refuse an apply. It
// returns none if the desired state is at fault, or if it cannot tell.
func (s *Set) foreignFields(ctx context.Context, w write.Writer, d *desired, refusal error) []ForeignField {
	causes := invalidCauses(refusal)
	if len(causes) == 0 {
		return nil
	}
	// A create is validated before it meets the existing object, and so shows which
	// complaints are about the desired state alone.
	res := s.Cache.Resource()
	manifest := d.manifest(res)
	alone := s.Cache.Client().TryCreate(ctx, res, d.key, manifest)
	if alone != nil && !apierrors.IsAlreadyExists(alone) && !apierrors.IsInvalid(alone) {
		return nil
	}
	causes = slices.DeleteFunc(causes, func(cause metav1.StatusCause) bool {
		return slices.ContainsFunc(invalidCauses(alone), func(own metav1.StatusCause) bool {
			return own.Type == cause.Type && slices.Equal(outline(parsePath(own.Field)), outline(parsePath(cause.Field)))
		})
	})
	if len(causes) == 0 {
		return nil
	}
	live, err := w.GetJSON(ctx, d.key)
	if err != nil {
		return nil
	}
	nearest := make([][]ForeignField, unrelated)
	for _, entry := range live.ManagedFields() {
		fields, err := fieldsOf(entry)
		if err != nil || entry.Manager == w.Manager && entry.Operation == metav1.ManagedFieldsOperationApply {
			continue
		}
		for _, path := range unlisted(fields, manifest, fieldpath.NewSet()) {
			if near := nearness(path, causes); near != unrelated {
				nearest[near] = append(nearest[near], ForeignField{strings.TrimPrefix(path.String(), "."), entry.Manager})
			}
		}
	}
	if len(nearest[named]) == 0 && len(nearest[beside]) == 0 {
		// A default has no manager.
		tree, _ := jsontree.Of(live.Value)
		for _, cause := range causes {
			path, field := parsePath(cause.Field), ForeignField{Path: cause.Field}
			if lists(tree, path) && !lists(manifest, path) && !slices.Contains(nearest[defaulted], field) {
				nearest[defaulted] = append(nearest[defaulted], field)
			}
		}
	}
	for _, fields := range nearest {
		if len(fields) > 0 {
			return fields
		}
	}
	return nil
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
