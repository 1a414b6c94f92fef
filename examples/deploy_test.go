package examples

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrlgen/ctrlgen/examples/internal/exampletest"
	"github.com/ctrlgen/ctrlgen/generator"
	"github.com/ctrlgen/ctrlgen/internal/testcluster"
	"github.com/ctrlgen/ctrlgen/runtime/controlplane"
)

// kubectl fails the test on a warning too, which is all that Pod Security has to say about a Deployment.
func kubectl(t *testing.T, c *testcluster.Cluster, input string, args ...string) string {
	t.Helper()
	output, err := tryKubectl(t, c, input, args...)
	exampletest.Must(t, err)
	return output
}

func tryKubectl(t *testing.T, c *testcluster.Cluster, input string, args ...string) (string, error) {
	t.Helper()
	binary, err := controlplane.Kubectl(t.Context(), io.Discard)
	exampletest.Must(t, err)
	var stdout, stderr bytes.Buffer
	cmd := exec.Command(binary, append(args, "--kubeconfig="+c.Kubeconfig(), "--cache-dir="+t.TempDir())...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &stdout, &stderr
	if err := cmd.Run(); err != nil || stderr.Len() > 0 {
		return "", fmt.Errorf("kubectl %q: %w\n%s", args, err, &stderr)
	}
	return stdout.String(), nil
}

// deploy applies a project's manifests, checks that its Pod would be admitted, and returns what kustomize built.
func deploy(t *testing.T, c *testcluster.Cluster, dir, name string) string {
	t.Helper()
	built := kubectl(t, c, "", "kustomize", filepath.Join(dir, "config"))
	kubectl(t, c, built, "apply", "--server-side", "-f", "-")

	namespace := name + "-system"
	deployment, err := c.Client.AppsV1().Deployments(namespace).Get(t.Context(), name+"-manager", metav1.GetOptions{})
	exampletest.Must(t, err)
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "manager"}, Spec: deployment.Spec.Template.Spec}
	admit := func() error {
		_, err := c.Client.CoreV1().Pods(namespace).Create(t.Context(), pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	}
	testcluster.Eventually(t, admit)
	pod.Spec.Containers[0].SecurityContext.Capabilities = nil
	if err := admit(); err == nil || !strings.Contains(err.Error(), "restricted") {
		t.Errorf("the namespace does not enforce the restricted level: %v", err)
	}

	waitForAccess(t, c, name, true, authorizationv1.ResourceAttributes{Namespace: namespace, Group: "coordination.k8s.io", Resource: "leases", Verb: "update"})
	waitForAccess(t, c, name, false, authorizationv1.ResourceAttributes{Namespace: "kube-system", Group: "coordination.k8s.io", Resource: "leases", Verb: "update"})
	waitForAccess(t, c, name, true, authorizationv1.ResourceAttributes{Namespace: "default", Group: "events.k8s.io", Resource: "events", Verb: "create"})
	return built
}

// waitForAccess asks about the service account that the project's Deployment names.
func waitForAccess(t *testing.T, c *testcluster.Cluster, name string, want bool, what authorizationv1.ResourceAttributes) {
	t.Helper()
	deployment, err := c.Client.AppsV1().Deployments(name+"-system").Get(t.Context(), name+"-manager", metav1.GetOptions{})
	exampletest.Must(t, err)
	user := "system:serviceaccount:" + deployment.Namespace + ":" + deployment.Spec.Template.Spec.ServiceAccountName
	testcluster.Eventually(t, func() error {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{User: user, ResourceAttributes: &what}}
		review, err := c.Client.AuthorizationV1().SubjectAccessReviews().Create(t.Context(), review, metav1.CreateOptions{})
		if err == nil && review.Status.Allowed != want {
			return fmt.Errorf("%s may %s %s: %v, want %v", user, what.Verb, what.Resource, !want, want)
		}
		return err
	})
}

func trySamples(t *testing.T, c *testcluster.Cluster, dir string) {
	t.Helper()
	if samples := filepath.Join(dir, "config", "samples"); filepath.Base(dir) != "podindex" { // it has no kinds of its own
		exampletest.Must(t, c.InstallCRDs(t.Context(), filepath.Join(dir, "config", "crd"))) // waits until they are served
		// No manager runs here to answer them.
		kubectl(t, c, "", "delete", "mutatingwebhookconfigurations,validatingwebhookconfigurations", "--all")
		testcluster.Eventually(t, func() error {
			_, err := tryKubectl(t, c, "", "create", "--dry-run=server", "--validate=strict", "-f", samples)
			return err
		})
	}
}

func TestExamplesDeploy(t *testing.T) {
	c := testcluster.Shared(t, testcluster.List)
	for _, dir := range projects(t) {
		t.Run(dir, func(t *testing.T) {
			deploy(t, c, dir, dir)
			trySamples(t, c, dir)
		})
	}
}

const kindSource = `// +groupName=shop.example.com
package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// +kubebuilder:object:root=true
// +ctrlgen:controller
type KIND struct {
	metav1.TypeMeta   'json:",inline"'
	metav1.ObjectMeta 'json:"metadata,omitempty"'

	// +kubebuilder:validation:Pattern='^[A-Z]{3}$'
	Currency string 'json:"currency"'
}

// +kubebuilder:object:root=true
type KINDList struct {
	metav1.TypeMeta 'json:",inline"'
	metav1.ListMeta 'json:"metadata,omitempty"'
	Items           []KIND 'json:"items"'
}
`

// project is a module named my-shop, in a folder that lasts for the test.
type project struct {
	t   *testing.T
	dir string
}

func newProject(t *testing.T) project {
	p := project{t, t.TempDir()}
	const self = "github.com/ctrlgen/ctrlgen"
	checkout, err := filepath.Abs("..")
	exampletest.Must(t, err)
	for name, more := range map[string]string{"go.sum": "", "go.mod": fmt.Sprintf("require %s v0.0.0\nreplace %[1]s => %q\n", self, checkout)} {
		content, err := os.ReadFile(filepath.Join(checkout, name))
		exampletest.Must(t, err)
		p.write(name, strings.Replace(string(content), "module "+self, "module example.com/My_Shop/v2", 1)+more)
	}
	return p
}

func (p project) write(name, content string) {
	exampletest.Must(p.t, os.MkdirAll(filepath.Dir(filepath.Join(p.dir, name)), 0o777))
	exampletest.Must(p.t, os.WriteFile(filepath.Join(p.dir, name), []byte(content), 0o666))
}

func (p project) remove(names ...string) {
	for _, name := range names {
		exampletest.Must(p.t, os.Remove(filepath.Join(p.dir, name)))
	}
}

func (p project) addKind(kind string) {
	p.write("api/shop/v1/"+strings.ToLower(kind)+".go", strings.NewReplacer("KIND", kind, "'", "`").Replace(kindSource))
}

func (p project) generate(options generator.Options) {
	p.t.Helper()
	options.Dir = p.dir
	plan, err := generator.Generate(p.t.Context(), options)
	exampletest.Must(p.t, err)
	exampletest.Must(p.t, plan.Apply())
}

func TestManifestsFollowKindsThatComeAndGo(t *testing.T) {
	c, p := testcluster.Shared(t, testcluster.List), newProject(t)
	check := func(want map[string]bool) {
		t.Helper()
		p.generate(generator.Options{})
		built := deploy(t, c, p.dir, "my-shop")
		trySamples(t, c, p.dir)
		for plural, present := range want {
			if strings.Contains(built, "name: "+plural+".shop.example.com") != present {
				t.Errorf("the manifests have the CRD of %s: %v, want %v", plural, !present, present)
			}
			waitForAccess(t, c, "my-shop", present, authorizationv1.ResourceAttributes{Group: "shop.example.com", Resource: plural, Verb: "watch"})
		}
	}

	p.addKind("Widget")
	check(map[string]bool{"widgets": true, "gadgets": false})
	p.addKind("Gadget")
	check(map[string]bool{"widgets": true, "gadgets": true})
	p.remove("api/shop/v1/widget.go", "internal/controller/widget/reconciler.go", "internal/controller/widget/reconciler_test.go")
	check(map[string]bool{"widgets": false, "gadgets": true})
}
