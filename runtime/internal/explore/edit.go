package explore

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// maxEdits is how many fields of a child are edited, one after the other, and how many of its labels and annotations.
const maxEdits = 4

// editableInLists are the fields of a list's item that are known not to be its key. With
// another key it would be somebody else's item, which server-side apply leaves alone.
var editableInLists = []string{"image", "value"}

// plainQuantity has no exponent: a hash such as 12e3456789 would be a number too large to add to.
var plainQuantity = regexp.MustCompile(`^\d{1,15}(\.\d{1,9})?([numkMGT]|[KMGT]i)?$`)

// editChild changes the fields that the controller has asked for. Each must be repaired.
func (r *Run) editChild(b *baseline, i id) error {
	if err := r.playPlainly(); err != nil {
		return err
	}
	rec, err := r.find(b, i)
	if err != nil {
		return err
	}
	edits := map[bool]int{} // by whether they are of the metadata
	for _, path := range editsOf(rec) {
		inMetadata := within(path, ".metadata")
		if edits[inMetadata] == maxEdits {
			continue
		}
		rec, err := r.find(b, i)
		if err != nil {
			return err
		}
		err = r.edit(theMeddler, rec, func(u *unstructured.Unstructured) { alterField(u, path) })
		if apierrors.IsInvalid(err) || apierrors.IsForbidden(err) || apierrors.IsBadRequest(err) {
			continue
		} else if err != nil {
			return err
		}
		if err := r.recover(b, i); err != nil {
			return err
		}
		r.checkpoint()
		edits[inMetadata]++
	}
	r.undisturbed = len(edits) == 0
	return nil
}

// editsOf returns the paths of the fields that the controller has asked for, and that an edit may change.
func editsOf(rec record) (paths []string) {
	if rec.desired == nil {
		return nil
	}
	eachEditable(rec.desired.Object, "", false, func(path string, _ map[string]any, _ string) {
		if _, ok := rec.fields[path]; ok {
			paths = append(paths, path)
		}
	})
	return paths
}

func alterField(u *unstructured.Unstructured, wanted string) {
	encoded := within(wanted, ".binaryData") || u.GetKind() == "Secret" && within(wanted, ".data")
	eachEditable(u.Object, "", false, func(path string, holder map[string]any, key string) {
		if path != wanted {
			return
		}
		switch value := holder[key].(type) {
		case bool:
			holder[key] = !value
		case int64:
			holder[key] = value + 1
		case float64:
			holder[key] = value + 1
		case string:
			holder[key] = alterText(value, encoded)
		}
	})
}

// alterText returns another value that the field is likely to take.
func alterText(value string, encoded bool) string {
	if encoded {
		return base64.StdEncoding.EncodeToString([]byte("edited"))
	}
	if plainQuantity.MatchString(value) {
		quantity := resource.MustParse(value)
		quantity.Add(*resource.NewQuantity(1, quantity.Format))
		return quantity.String()
	}
	return value + "x"
}

func eachEditable(value any, path string, inList bool, visit func(path string, holder map[string]any, key string)) {
	switch value := value.(type) {
	case []any:
		for n, item := range value {
			eachEditable(item, fmt.Sprintf("%s[%d]", path, n), true, visit)
		}
	case map[string]any:
		for _, key := range sortedKeys(value) {
			if offLimits(path, key) {
				continue
			}
			switch value[key].(type) {
			case map[string]any, []any:
				eachEditable(value[key], memberPath(path, key), inList, visit)
			default:
				if !inList || slices.Contains(editableInLists, key) {
					visit(memberPath(path, key), value, key)
				}
			}
		}
	}
}

// offLimits reports whether a member of a map says which object it is or whose, or is not the controller's to ask for.
func offLimits(path, key string) bool {
	switch path {
	case "":
		return key == "apiVersion" || key == "kind" || key == "status"
	case ".metadata":
		return key != "labels" && key != "annotations"
	case ".metadata.labels", ".metadata.annotations":
		return strings.HasPrefix(key, "ctrlgen.dev/")
	default:
		return false
	}
}
