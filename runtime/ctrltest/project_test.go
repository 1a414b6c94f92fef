package ctrltest

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
	"testing/fstest"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ctrlgen/ctrlgen/runtime/internal/memserver"
)

func TestTheProjectIsFoundFromAnyPackage(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	err = os.CopyFS(root, fstest.MapFS{
		"go.mod": {},
		"nested/ctrlgen.yaml": {Data: []byte(
			"inputs: [./api/v1, ./api/..., k8s.io/api/core/v1, crds, one.yml]\npaths: {crd: deploy/crds, rbac: deploy/rbac}\nheader: h.txt\n")},
		"nested/api/v1/types.go":     {},
		"nested/crds/a.yaml":         {},
		"nested/one.yml":             {},
		"nested/deploy/crds/b.yaml":  {},
		"nested/internal/widget/doc": {},
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(filepath.Join(root, "nested/internal/widget"))
	p, err := loadProject("")
	in := func(path string) string { return filepath.Join(root, "nested", path) }
	if err != nil || p.rbac != in("deploy/rbac") || !slices.Equal(p.crds, []string{in("crds"), in("one.yml"), in("deploy/crds")}) {
		t.Errorf("got %+v, %v", p, err)
	}
}

func TestANestedModuleHasTheManifestsOfItsProject(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	err = os.CopyFS(root, fstest.MapFS{
		"ctrlgen.yaml":      {Data: []byte("modules: [api]\n")},
		"config/crd/a.yaml": {},
		"api/go.mod":        {},
		"api/v1/types.go":   {},
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(filepath.Join(root, "api/v1"))
	p, err := loadProject("")
	if err != nil || !slices.Equal(p.crds, []string{filepath.Join(root, "config/crd")}) {
		t.Errorf("got %+v, %v", p, err)
	}
}

func TestPlacesAndRolesSayWhereManifestsAre(t *testing.T) {
	root := t.TempDir()
	err := os.CopyFS(root, fstest.MapFS{
		"ctrlgen.yaml": {Data: []byte("crd: {places: [{path: all.yaml, kinds: [Pond]}]}\nroles: [{file: deploy/role.yaml}]\n")},
		"all.yaml":     {},
	})
	if err != nil {
		t.Fatal(err)
	}
	p, err := loadProject(root)
	if err != nil || p.rbac != filepath.Join(root, "deploy") || !slices.Equal(p.crds, []string{filepath.Join(root, "all.yaml")}) {
		t.Errorf("got %+v, %v", p, err)
	}
}

// A project's copy of the runtime has no generator, so this package reads ctrlgen.yaml by itself.
func TestNoPathOfTheConfigurationIsOverlooked(t *testing.T) {
	known := []string{
		"crd", "rbac", // are read
		"role",                                                                                     // lies in the folder of rbac
		"api", "applyconfiguration", "clientset", "controllers", "informers", "listers", "manager", // hold Go
	}
	record, err := os.ReadFile("../../testdata/contract/config.txt")
	if err != nil {
		t.Fatal(err)
	}
	var keys []string
	for _, match := range regexp.MustCompile(`(?m)^\.paths\.(\w+)`).FindAllStringSubmatch(string(record), -1) {
		keys = append(keys, match[1])
	}
	slices.Sort(keys)
	slices.Sort(known)
	if !slices.Equal(keys, known) {
		t.Errorf("ctrlgen.yaml has the paths %q: teach loadProject those that hold manifests, and list all here", keys)
	}
}

func TestGoTypesAreMatchedToKinds(t *testing.T) {
	var kinds []memserver.Kind
	for _, name := range []string{"Policy.v1.policy.a.io", "Policy.v1.policy.b.io", "Policy.v1.shop.io", "Policy.v2.shop.io", "my-kind.v1.shop.io"} {
		gvk, _ := schema.ParseKindArg(name)
		kinds = append(kinds, memserver.Kind{GVK: *gvk})
	}
	for _, test := range []struct {
		pkg, name string
		want      []int
	}{
		{"m/api/shop/v2", "Policy", []int{3}},
		{"m/api/policy.b.io/v1", "Policy", []int{1}},
		{"m/api/policy/v1", "Policy", []int{0, 1}},
		{"m/types", "MyKind", []int{4}},
		{"m/api/shop/v1", "Other", nil},
	} {
		var want []schema.GroupVersionKind
		for _, i := range test.want {
			want = append(want, kinds[i].GVK)
		}
		if got := match(test.pkg, test.name, kinds); !slices.Equal(got, want) {
			t.Errorf("%s.%s: got %v, want %v", test.pkg, test.name, got, want)
		}
	}
}
