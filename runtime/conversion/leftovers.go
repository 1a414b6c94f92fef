package conversion

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/ctrlgen/ctrlgen/internal/shared/admission"
	"github.com/ctrlgen/ctrlgen/runtime/internal/jsontree"
)

// These are stored on users' objects, so they never change. A record of another format is passed on unread.
const (
	annotationPrefix = "leftovers.ctrlgen.dev/"
	recordFormat     = 1
)

// A record is one value that a version has left behind. It is the value of an annotation, or an item of the list in the status.
type record struct {
	Format  int      `json:"format"`
	Version string   `json:"version"`
	Path    []string `json:"path"`
	Value   any      `json:"value"`
}

func (r record) isReadable() bool { return r.Format == recordFormat && len(r.Path) > 0 }

var plainName = regexp.MustCompile(`^[A-Za-z0-9][-A-Za-z0-9.]{0,61}[A-Za-z0-9]$`)

func (r record) annotation() string {
	name := r.Version + "." + strings.Join(r.Path, ".")
	if !plainName.MatchString(name) || strings.Count(name, ".") != len(r.Path) {
		sum := sha256.Sum256(fmt.Appendf(nil, "%q %q", r.Version, r.Path))
		name = fmt.Sprintf("%x", sum[:8])
	}
	return annotationPrefix + name
}

// leftovers are the records of one object while it is converted.
type leftovers struct {
	// statusApart is true if the records of the status lie in the status, and only there.
	statusApart bool
	// records say how the trees are stored. Their values are in the trees, one for each version.
	records []record
	trees   map[string]jsontree.Object
	// unread are the records of other formats in the status.
	unread []record
}

// takeLeftovers takes the records off an object.
func takeLeftovers(obj jsontree.Object, statusApart bool) *leftovers {
	l := &leftovers{statusApart: statusApart, trees: map[string]jsontree.Object{}}
	annotations, _ := lookup(obj, []string{"metadata", "annotations"}).(jsontree.Object)
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		var r record
		text, _ := annotations[key].(string)
		if !strings.HasPrefix(key, annotationPrefix) || json.Unmarshal([]byte(text), &r) != nil || !r.isReadable() {
			continue
		}
		delete(annotations, key)
		if !l.belongsInStatus(r) {
			l.hold(r)
		}
	}
	if !statusApart {
		return l
	}

	var records []record
	value, _ := cut(obj, []string{"status", admission.StatusLeftovers})
	text, _ := value.(string)
	_ = json.Unmarshal([]byte(text), &records) // what does not parse is no record
	for _, r := range records {
		switch {
		case r.Format > recordFormat:
			l.unread = append(l.unread, r)
		case r.isReadable() && l.belongsInStatus(r):
			l.hold(r)
		}
	}
	return l
}

func (l *leftovers) belongsInStatus(r record) bool { return l.statusApart && r.Path[0] == "status" }

func (l *leftovers) hold(r record) {
	if l.trees[r.Version] == nil {
		l.trees[r.Version] = jsontree.Object{}
	}
	put(l.trees[r.Version], r.Path, r.Value)
	l.records = append(l.records, r)
}

// held returns a version's tree, which may be nil, and then the others'. A field that two versions have and the hub
// lacks is the same field, whichever of them has left it.
func (l *leftovers) held(version string) []jsontree.Object {
	trees := []jsontree.Object{l.trees[version]}
	for _, other := range slices.Sorted(maps.Keys(l.trees)) {
		if other != version {
			trees = append(trees, l.trees[other])
		}
	}
	return trees
}

func (l *leftovers) drop(version string) { delete(l.trees, version) }

func (l *leftovers) add(version string, tree jsontree.Object, paths [][]string) {
	l.records = slices.DeleteFunc(l.records, func(r record) bool { return r.Version == version })
	l.trees[version] = tree
	for _, path := range paths {
		l.records = append(l.records, record{Format: recordFormat, Version: version, Path: path})
	}
}

// putOn stores the records on an object. It returns the annotations for which that has no room.
func (l *leftovers) putOn(obj jsontree.Object) (lost []string) {
	ofStatus, annotations := l.unread, map[string]string{}
	for _, r := range l.records {
		var found bool
		if r.Value, found = find(l.trees[r.Version], r.Path); !found {
			continue
		}
		remove(l.trees[r.Version], r.Path) // so that records that overlap do not multiply it
		if l.belongsInStatus(r) {
			ofStatus = append(ofStatus, r)
		} else {
			text, _ := json.Marshal(r) // a tree always encodes
			annotations[r.annotation()] = string(text)
		}
	}
	if status, ok := obj["status"].(jsontree.Object); ok && len(ofStatus) > 0 {
		text, _ := json.Marshal(ofStatus)
		status[admission.StatusLeftovers] = string(text)
	}
	return annotate(obj, annotations)
}

// annotate adds as many annotations as the server takes, the smallest first, and returns the names of the others.
func annotate(obj jsontree.Object, added map[string]string) (lost []string) {
	metadata := jsontree.Member(obj, "metadata")
	annotations, room := jsontree.Member(metadata, "annotations"), validation.TotalAnnotationSizeLimitB
	for key, value := range annotations {
		text, _ := value.(string)
		room -= len(key) + len(text)
	}
	keys := slices.Sorted(maps.Keys(added))
	slices.SortStableFunc(keys, func(a, b string) int { return len(added[a]) - len(added[b]) })
	for _, key := range keys {
		room -= len(key) + len(added[key])
		if room < 0 {
			lost = append(lost, key)
		} else {
			annotations[key] = added[key]
		}
	}
	if len(annotations) == 0 {
		delete(metadata, "annotations")
	}
	return lost
}
