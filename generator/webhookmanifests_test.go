package generator_test

import (
	"bytes"
	"io"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/tools/go/packages"
	"sigs.k8s.io/controller-tools/pkg/genall"
	"sigs.k8s.io/controller-tools/pkg/loader"
	"sigs.k8s.io/controller-tools/pkg/markers"
	"sigs.k8s.io/controller-tools/pkg/webhook"

	"github.com/ctrlgen/ctrlgen/generator"
)

// captured is an output rule of controller-gen that keeps what is written.
type captured struct{ bytes.Buffer }

func (c *captured) Open(*loader.Package, string) (io.WriteCloser, error) { return c, nil }
func (*captured) Close() error                                           { return nil }

func TestWebhookManifestsAreControllerGens(t *testing.T) {
	const common = ",sideEffects=None,admissionReviewVersions=v1;v1beta1,versions=v1,resources=widgets;widgets/status,verbs=create;UPDATE\n"
	dir := writeModule(t, "example.com/shop", map[string][]byte{
		"ctrlgen.yaml": []byte("webhookManifests: [{file: config/webhook/manifests.yaml}]"),
		"a/a.go": []byte("// +kubebuilder:webhookconfiguration:mutating=true,name=shop\npackage a\n\n" +
			"// +kubebuilder:webhook:name=z.example.com,path=/z,mutating=true,failurePolicy=fail,groups=core;apps,reinvocationPolicy=ifneeded" + common +
			"// +kubebuilder:webhook:name=z.example.com,url=\"https://example.com/z\",mutating=false,failurePolicy=ignore,groups=\"\",matchPolicy=exact" + common +
			"\n// Hook has a marker that is not read.\n" +
			"// +kubebuilder:webhook:name=unread.example.com,path=/u,mutating=false,failurePolicy=fail,groups=apps" + common +
			"type Hook struct{}\n"),
		"b/b.go": []byte("package b\n\n" +
			"// +kubebuilder:webhook:name=a.example.com,path=/a,mutating=true,failurePolicy=fail,groups=*,timeoutSeconds=3,serviceName=s,serviceNamespace=n," +
			"servicePort=8443,patch=`{\"objectSelector\":{\"matchLabels\":{\"on\":\"yes\"}}}`" + common),
	})
	plan := mustPlan(t, generator.Options{Dir: dir, Only: []string{"webhookmanifests"}})
	if len(plan.Changes()) != 1 || len(plan.Warnings) != 1 {
		t.Fatalf("got %d changes, and the warnings %v", len(plan.Changes()), plan.Warnings)
	}
	_, ours, _ := bytes.Cut(plan.Changes()[0].New, []byte("\n")) // its first line says who wrote it

	roots, err := loader.LoadRootsWithConfig(&packages.Config{Dir: dir}, "example.com/shop/a", "example.com/shop/b")
	registry, theirs := &markers.Registry{}, new(captured)
	if err != nil || (webhook.Generator{}).RegisterMarkers(registry) != nil {
		t.Fatal("cannot set up controller-tools:", err)
	}
	run := &genall.GenerationContext{Collector: &markers.Collector{Registry: registry}, Roots: roots, OutputRule: theirs}
	if err := (webhook.Generator{}).Generate(run); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(theirs.String(), string(ours)); diff != "" {
		t.Errorf("-controller-gen +ctrlgen:\n%s", diff)
	}
}
