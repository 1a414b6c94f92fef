package resolve

import (
	"path"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/ctrlgen/ctrlgen/generator/internal/model"
)

func TestBuiltinGroupsAreThoseOfClientGo(t *testing.T) {
	unstored := map[string]bool{"authentication": true, "authorization": true}
	for gvk, goType := range scheme.Scheme.AllKnownTypes() {
		_, hasMeta := goType.FieldByName("ObjectMeta")
		if dir := path.Dir(goType.PkgPath()); !hasMeta || !strings.HasPrefix(dir, model.BuiltinModule) || unstored[path.Base(dir)] {
			continue
		}
		if name := gvk.GroupVersion().String() + "." + gvk.Kind; parseKindName(name).importPath != goType.PkgPath() {
			t.Errorf("%s is looked for in %q, not in %s", name, parseKindName(name).importPath, goType.PkgPath())
		}
	}
	// Only earlier releases that projects may have, from v0.34 on, hold these.
	for _, dir := range []string{
		"autoscaling/v2beta1", "autoscaling/v2beta2", "scheduling/v1alpha1", "scheduling/v1alpha2", "storagemigration/v1alpha1",
	} {
		if got := parseKindName(dir + ".Kind").importPath; got != model.BuiltinModule+dir {
			t.Errorf("%s is looked for in %q", dir, got)
		}
	}
	for _, name := range commonKinds() {
		n := parseKindName(name)
		if !scheme.Scheme.Recognizes(schema.GroupVersionKind{Group: strings.TrimSuffix(n.group, "core"), Version: n.version, Kind: n.kind}) {
			t.Errorf("%s would be suggested, but does not exist", name)
		}
	}
}
