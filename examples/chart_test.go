//go:build linux

package examples

import (
	"bytes"
	"encoding/base64"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/util/cert"
	"k8s.io/component-helpers/auth/rbac/validation"

	"github.com/ctrlgen/ctrlgen/examples/internal/exampletest"
	"github.com/ctrlgen/ctrlgen/generator"
	"github.com/ctrlgen/ctrlgen/internal/shared/manifest"
	"github.com/ctrlgen/ctrlgen/internal/testcluster"
)

const databaseChart = "database/charts/database"

// helm is one major version of it, with no configuration and no cluster but the one that a test names.
type helm struct {
	t                   *testing.T
	program, kubeconfig string
}

var helmMajor = flag.String("helm", "4", "the major `version` of Helm that the chart is tested with")

func newHelm(t *testing.T) helm {
	return helm{t: t, program: testcluster.Tool(t, "kubernetes-helm="+*helmMajor, "helm")}
}

func (h helm) try(args ...string) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.Command(h.program, args...)
	cmd.Env = []string{"HOME=" + h.t.TempDir(), "KUBECONFIG=" + h.kubeconfig}
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("helm %q: %w\n%s%s", args, err, &stdout, &stderr)
	}
	return stdout.String(), nil
}

func (h helm) run(args ...string) string {
	h.t.Helper()
	out, err := h.try(args...)
	exampletest.Must(h.t, err)
	return out
}

func documents[T any](t *testing.T, text string) (all []T) {
	decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(text))
	for {
		var document T
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return all
		}
		exampletest.Must(t, err)
		all = append(all, document)
	}
}

func TestTheChartIsInstalledUpgradedAndUninstalled(t *testing.T) {
	t.Parallel()
	h := newHelm(t)
	// Both names would be numbers in YAML, and the release's is none for a Service.
	const release, namespace = "1.0", "2027"
	in := newInstallation(t, namespace)
	h.kubeconfig = in.cluster.Kubeconfig()
	chart := filepath.Join(t.TempDir(), "database")
	exampletest.Must(t, os.CopyFS(chart, os.DirFS(databaseChart)))
	in.kubectl("create", "namespace", namespace)
	in.kubectl("label", "namespace", namespace, "pod-security.kubernetes.io/enforce=restricted")
	in.kubectl("create", "serviceaccount", "prometheus")

	h.run("install", release, chart, "-n", namespace, "--set", "networkPolicy.enabled=true,podDisruptionBudget.enabled=true",
		"--set-json", `metrics.readers=[{"kind": "ServiceAccount", "name": "prometheus", "namespace": "default"}]`)
	pod := in.startPod()
	in.wantWork("default", "orders")
	in.wantGuardedMetrics(pod, "prometheus")

	// The upgrade changes a CRD, and narrows the manager to two namespaces.
	crdFile := filepath.Join(chart, "templates/generated/crds/db.example.com_databases.yaml")
	content, err := os.ReadFile(crdFile)
	exampletest.Must(t, err)
	content = bytes.Replace(content, []byte("    singular: database\n"), []byte("    singular: database\n    categories: [upgraded]\n"), 1)
	exampletest.Must(t, os.WriteFile(crdFile, content, 0o666))
	in.kubectl("create", "namespace", "shop")
	h.run("upgrade", release, chart, "-n", namespace, "--set", "watchNamespaces={default,shop}",
		"--set-json", `extraEnv=[{"name": "GOMEMLIMIT", "value": "400MiB"}],extraArgs=["--workers=2"]`)
	if got := in.kubectl("get", "crd", databaseCRD, "-o=jsonpath={.spec.names.categories[0]}"); got != "upgraded" {
		t.Errorf("the CRD has the category %q", got)
	}
	in.kubectl("get", "databases.v1alpha1.db.example.com", "orders") // the bundle has stayed
	exampletest.Must(t, pod.Stop())
	pod = in.startPod()
	in.wantWork("shop", "stock")
	account := "--as=system:serviceaccount:" + namespace + ":" + in.deployment().Spec.Template.Spec.ServiceAccountName
	for _, resource := range []string{"secrets", databaseCRD} {
		if _, err := tryKubectl(t, in.cluster, "", "get", resource, "-n", "kube-system", account); err == nil || !strings.Contains(err.Error(), "Forbidden") {
			t.Errorf("listing the %s of another namespace gave %v", resource, err)
		}
	}

	exampletest.Must(t, pod.Stop())
	h.run("uninstall", release, "-n", namespace)
	in.kubectl("get", "databases.v1.db.example.com", "orders")
	if left := in.kubectl("get", "mutatingwebhookconfigurations,validatingwebhookconfigurations", "-o=name"); left != "" {
		t.Errorf("these are left: %s", left)
	}
	h.run("install", release, chart, "-n", namespace) // and takes its CRDs back

	// The move from kubectl apply, by the steps of docs/deploying.md. kubectl then owns the Service in the CRD's conversion.
	h.run("uninstall", release, "-n", namespace)
	in.kubectl("apply", "--server-side", "--force-conflicts", "-k", "database/config")
	in.kubectl("delete", "-k", "database/config/rbac")
	in.kubectl("delete", "deployment,serviceaccount", "database-manager", "-n", "database-system")
	install := []string{"install", "db", chart, "-n", "database-system", "--take-ownership"}
	if *helmMajor == "4" {
		install = append(install, "--force-conflicts")
	}
	h.run(install...)
	service := in.kubectl("get", "crd", databaseCRD, "-o=jsonpath={.spec.conversion.webhook.clientConfig.service.name}")
	if service != "db-database-webhook" {
		t.Errorf("the conversion goes to the Service %s", service)
	}
}

// The test stands in for cert-manager: it makes what the Certificate asks for, and follows the annotations.
func TestTheChartTakesCertManagersCertificate(t *testing.T) {
	t.Parallel()
	h := newHelm(t)
	in := newInstallation(t, "default")
	type object struct {
		Kind     string
		Metadata struct {
			Name        string
			Annotations map[string]string
		}
		Spec struct {
			SecretName string
			DNSNames   []string
		}
	}
	bundles := map[string][]byte{}
	var injected []object
	for text := range strings.SplitSeq(h.run("template", "db", databaseChart, "--set", "certManager.enabled=true"), "\n---\n") {
		o := documents[object](t, text)
		switch last := o[len(o)-1]; {
		case last.Kind == "Certificate" && len(last.Spec.DNSNames) > 0:
			certificate, key, err := cert.GenerateSelfSignedCertKey("manager", nil, last.Spec.DNSNames)
			exampletest.Must(t, err)
			bundles["default/"+last.Metadata.Name] = certificate
			in.kubectl("create", "secret", "generic", last.Spec.SecretName, "--from-literal=tls.crt="+string(certificate), "--from-literal=tls.key="+string(key))
		case last.Kind != "Certificate" && last.Kind != "Issuer" && last.Kind != "":
			kubectl(t, in.cluster, text, "apply", "--server-side", "-f", "-")
			if last.Metadata.Annotations["cert-manager.io/inject-ca-from"] != "" {
				injected = append(injected, last)
			}
		}
	}
	for _, o := range injected {
		path := "/webhooks/0"
		if o.Kind == "CustomResourceDefinition" {
			path = "/spec/conversion/webhook"
		}
		bundle := base64.StdEncoding.EncodeToString(bundles[o.Metadata.Annotations["cert-manager.io/inject-ca-from"]])
		in.kubectl("patch", o.Kind, o.Metadata.Name, "--type=json", "-p", fmt.Sprintf(`[{"op": "add", "path": "%s/clientConfig/caBundle", "value": %q}]`, path, bundle))
	}
	in.startPod()
	in.wantWork("default", "orders")
}

// grants returns the rules that some manifests bind to a service account, by namespace.
func grants(t *testing.T, manifests, account string) map[string][]rbacv1.PolicyRule {
	rules := map[string][]rbacv1.PolicyRule{}
	for _, binding := range documents[rbacv1.RoleBinding](t, manifests) {
		for _, role := range documents[rbacv1.Role](t, manifests) {
			isBound := role.Kind == binding.RoleRef.Kind && role.Name == binding.RoleRef.Name && role.Namespace == binding.Namespace
			if isBound && slices.ContainsFunc(binding.Subjects, func(s rbacv1.Subject) bool { return s.Name == account }) {
				rules[binding.Namespace] = append(rules[binding.Namespace], role.Rules...)
			}
		}
	}
	return rules
}

func TestTheChartGrantsWhatKustomizeDoes(t *testing.T) {
	t.Parallel()
	h := newHelm(t)
	rendered := h.run("template", "database", databaseChart, "-n", "database-system")
	// A release has a name of its own for its webhooks' objects.
	chart := grants(t, strings.ReplaceAll(rendered, "database-webhook.database-system", "database-webhook"), "database-manager")
	kustomize := grants(t, kubectl(t, testcluster.Shared(t, testcluster.List), "", "kustomize", "database/config"), "database-manager")
	if len(chart) != 2 || len(kustomize) != 2 {
		t.Fatalf("the chart grants in %d places, and kustomize in %d", len(chart), len(kustomize))
	}
	for namespace := range kustomize {
		_, lacks := validation.Covers(chart[namespace], kustomize[namespace])
		_, adds := validation.Covers(kustomize[namespace], chart[namespace])
		if len(lacks)+len(adds) > 0 {
			t.Errorf("in %q the chart lacks %v, and adds %v", namespace, lacks, adds)
		}
	}
}

func TestTheChartsValues(t *testing.T) {
	t.Parallel()
	h := newHelm(t)
	h.run("lint", "--strict", databaseChart)
	h.run("lint", "--strict", databaseChart, "-f", "testdata/every_value.yaml")
	rendered := h.run("template", strings.Repeat("r", 53), databaseChart, "-f", "testdata/every_value.yaml")
	for _, want := range []string{
		"example.com/db@sha256:0a", "replicas: 3", "--namespace=a,b", "--leader-election-namespace=leases", `"--selector=a in (b)"`,
		"name: TZ", "mountPath: /tmp", "emptyDir: {}", "cpu: 2", "disk: ssd", "key: spot", "podAntiAffinity", "maxSkew: 1",
		`priorityClassName: "high"`, "team: data", "note: kept", "name: pull", "kind: ServiceMonitor", `interval: "15s"`, "kind: NetworkPolicy",
		`maxUnavailable: "50%"`, "name: corporate", `aggregate-to-view: "true"`, "- podtemplates", `serviceAccountName: "mine"`,
	} {
		if !strings.Contains(rendered, want) {
			t.Errorf("the manifests lack %s", want)
		}
	}
	// A server checks the rest, but for the kinds that it lacks.
	cluster := testcluster.Shared(t, testcluster.List)
	rendered = h.run("template", strings.Repeat("r", 53), databaseChart, "-f", "testdata/every_value.yaml", "-n", "default",
		"--set", "certManager.enabled=false,metrics.serviceMonitor.enabled=false,watchNamespaces={default},leaseNamespace=kube-public")
	kubectl(t, cluster, rendered, "apply", "--server-side", "--force-conflicts", "--dry-run=server", "--validate=strict", "-f", "-")

	for value, want := range map[string]string{
		"replica=2":              "replica",
		"watchNamespaces={A_b}":  "watchNamespaces",
		"webhooks.enabled=false": "needs the conversion webhook",
	} {
		if _, err := h.try("template", "db", databaseChart, "--set", value); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v", value, err)
		}
	}
}

func TestAChartFollowsTheProjectAndKeepsItsText(t *testing.T) {
	t.Parallel()
	h := newHelm(t)
	p := newProject(t)
	p.addKind("Widget")
	p.generate(generator.Options{AddChart: true})
	// It can be moved, and the user's files can be changed or deleted.
	chart := filepath.Join(p.dir, "helm")
	exampletest.Must(t, os.Rename(filepath.Join(p.dir, "charts/my-shop"), chart))
	exampletest.Must(t, os.Remove(filepath.Join(chart, "templates/metrics.yaml")))
	p.write("helm/templates/deployment.yaml", "# mine\n")

	const text = "Gadget has {{ .Values.image }}, {{{, {{- end }}, }} and <no value>.\n//\n//\t---\n//\tkind: Secret"
	p.write("api/shop/v1/gadget.go", strings.NewReplacer("// +kubebuilder:object:root=true\n// +ctrlgen:c", "// "+text+"\n// +kubebuilder:object:root=true\n// +ctrlgen:c",
		"^[A-Z]{3}$", "^{{2}$", "KIND", "Gadget", "'", "`").Replace(kindSource))
	p.write("internal/webhook/pod/webhook.go", podWebhook)
	p.remove("api/shop/v1/widget.go", "internal/controller/widget/reconciler.go", "internal/controller/widget/reconciler_test.go")
	p.generate(generator.Options{})

	h.run("lint", "--strict", chart)
	rendered := h.run("template", "shop", chart, "-n", "ops")
	want, err := manifest.ReadCRDs(filepath.Join(p.dir, "config/crd"))
	exampletest.Must(t, err)
	got := slices.DeleteFunc(documents[apiextensionsv1.CustomResourceDefinition](t, rendered), func(crd apiextensionsv1.CustomResourceDefinition) bool {
		return crd.Kind != "CustomResourceDefinition"
	})
	if len(got) != 1 || !strings.Contains(got[0].Spec.Versions[0].Schema.OpenAPIV3Schema.Description, "{{{") {
		t.Fatalf("the CRDs are %+v", got)
	}
	if diff := cmp.Diff(want[0].Spec, got[0].Spec); diff != "" {
		t.Errorf("-config/crd +chart:\n%s", diff)
	}
	for text, want := range map[string]bool{
		"- gadgets": true, "- widgets": false, "kind: Deployment": false, "-metrics\n": false,
		"kind: MutatingWebhookConfiguration": true, "- kube-system\n      - ops": true, "!= '{{'": true,
	} {
		if strings.Contains(rendered, text) != want {
			t.Errorf("the manifests have %q: %v", text, !want)
		}
	}
}

const podWebhook = `package pod

import (
	"context"

	corev1 "k8s.io/api/core/v1"
)

// +ctrlgen:admits:kind=core/v1.Pod,default=true,matchConditions="object.metadata.name != '{{'"
type Webhook struct{ Deps }

func (*Webhook) Default(context.Context, *corev1.Pod) error { return nil }
`
