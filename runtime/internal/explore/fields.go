package explore

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

// fields has the value of each leaf of an object, by its path, such as .spec.ports[0].name or .data['a.txt'].
// Lists and maps that are empty count as absent.
type fields map[string]string

const (
	namePath       = ".metadata.name"
	conditionsPath = ".status.conditions["
)

// An observedGeneration has one of these values, since another route may take more generations.
const (
	currentGeneration = "<the current generation>"
	earlierGeneration = "<an earlier generation>"
)

// bookkeeping are the fields that tell how an object came to be, and not what it is.
var bookkeeping = []string{
	".apiVersion", ".kind", ".metadata.uid", ".metadata.resourceVersion", ".metadata.generation", ".metadata.namespace",
	".metadata.creationTimestamp", ".metadata.managedFields", ".metadata.deletionGracePeriodSeconds",
	memberPath(".metadata.annotations", kube.AnnotationApplied),
}

func fieldsOf(live *unstructured.Unstructured) fields {
	f := fields{}
	f.add("", live.Object)
	secret := live.GetAPIVersion() == "v1" && live.GetKind() == "Secret"
	for path, value := range f {
		switch {
		case secret && within(path, ".data"):
			if plain, err := base64.StdEncoding.DecodeString(value); err == nil {
				f[path] = string(plain)
			}
		case within(path, ".status") && strings.HasSuffix(path, ".observedGeneration"):
			f[path] = earlierGeneration
			if value == strconv.FormatInt(live.GetGeneration(), 10) {
				f[path] = currentGeneration
			}
		}
	}
	return f
}

func (f fields) add(path string, value any) {
	if slices.Contains(bookkeeping, path) {
		return
	}
	switch value := value.(type) {
	case nil:
	case map[string]any:
		for key, member := range value {
			f.add(memberPath(path, key), member)
		}
	case []any:
		for i, item := range value {
			// The order of conditions and of finalizers is that of their arrival.
			condition, _ := item.(map[string]any)
			switch {
			case path == ".metadata.finalizers":
				f.add(fmt.Sprintf("%s['%v']", path, item), "present")
			case strings.HasSuffix(path, ".conditions") && condition["type"] != nil:
				f.add(fmt.Sprintf("%s[%v]", path, condition["type"]), item)
			default:
				f.add(fmt.Sprintf("%s[%d]", path, i), item)
			}
		}
	default:
		f[path] = fmt.Sprint(value)
	}
}

var plainKey = regexp.MustCompile(`^[\w-]+$`)

func memberPath(path, key string) string {
	if plainKey.MatchString(key) {
		return path + "." + key
	}
	return path + "['" + key + "']"
}

// parent returns the path of the map or the list that holds a field.
func parent(path string) string {
	if strings.HasSuffix(path, "']") {
		return path[:max(0, strings.LastIndex(path, "['"))]
	}
	return path[:max(0, strings.LastIndexAny(path, ".["))]
}

// within reports whether path is prefix, or lies below it.
func within(path, prefix string) bool {
	rest, ok := strings.CutPrefix(path, prefix)
	return ok && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

// differences returns the paths at which other has another value, or only one has any.
func (f fields) differences(other fields) (paths []string) {
	for path, value := range f {
		if theirs, ok := other[path]; !ok || theirs != value {
			paths = append(paths, path)
		}
	}
	for path := range other {
		if _, ok := f[path]; !ok {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

var timestamp = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)`)

// timeless masks times, which two runs may or may not have in common.
func timeless(value string) string { return timestamp.ReplaceAllLiteralString(value, "<time>") }

func sortedKeys[K cmp.Ordered, V any](m map[K]V) []K { return slices.Sorted(maps.Keys(m)) }

// Ignored is what is left out of every comparison.
type Ignored struct {
	// Resource is a plural, or the name of an outside system. An empty Name or Path stands for all.
	Resource, Name, Path string
}

// ParseIgnored reads "resource [name] [.path]".
func ParseIgnored(text string) (Ignored, error) {
	var ignored Ignored
	words := strings.Fields(text)
	if last := len(words) - 1; last > 0 && words[last][0] == '.' {
		ignored.Path, words = words[last], words[:last]
	}
	if len(words) == 0 || len(words) > 2 || words[0][0] == '.' {
		return ignored, fmt.Errorf(`%q names nothing: write a resource, then perhaps a name, then perhaps a path, `+
			`as in "secrets", "secrets a" or "widgets .status.lastSync"`, text)
	}
	ignored.Resource = words[0]
	if len(words) == 2 {
		ignored.Name = words[1]
	}
	return ignored, nil
}

// String is the inverse of ParseIgnored.
func (ignored Ignored) String() string {
	return strings.Join(strings.Fields(ignored.Resource+" "+ignored.Name+" "+ignored.Path), " ")
}

// ignores reports whether a field is ignored, or with an empty path the whole object.
func ignores(list []Ignored, i id, path string) bool {
	return slices.ContainsFunc(list, func(ignored Ignored) bool {
		return ignored.Resource == i.kind.Resource && cmp.Or(ignored.Name, i.name) == i.name && within(path, ignored.Path)
	})
}
