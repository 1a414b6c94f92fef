//go:build linux

package examples

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrlgen/ctrlgen/examples/internal/exampletest"
	"github.com/ctrlgen/ctrlgen/internal/testcluster"
	"github.com/ctrlgen/ctrlgen/internal/testpod"
)

const databaseCRD = "databases.db.example.com"

// installation is the database example on a server of its own.
type installation struct {
	*testing.T
	cluster   *testcluster.Cluster
	namespace string
	manager   string
}

func newInstallation(t *testing.T, namespace string) *installation {
	in := &installation{T: t, namespace: namespace, manager: filepath.Join(t.TempDir(), "manager")}
	if out, err := exec.Command("go", "build", "-o", in.manager, "./database/cmd/manager").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	in.cluster = testcluster.Private(t, testcluster.List)
	return in
}

func (in *installation) kubectl(args ...string) string {
	in.Helper()
	return kubectl(in.T, in.cluster, "", args...)
}

// eventually repeats kubectl until it succeeds.
func (in *installation) eventually(args ...string) (output string) {
	in.Helper()
	testcluster.Eventually(in, func() (err error) {
		output, err = tryKubectl(in.T, in.cluster, "", args...)
		return err
	})
	return output
}

func (in *installation) deployment() *appsv1.Deployment {
	all, err := in.cluster.Client.AppsV1().Deployments(in.namespace).List(in.Context(), metav1.ListOptions{})
	exampletest.Must(in.T, err)
	if len(all.Items) != 1 {
		in.Fatalf("there are %d Deployments", len(all.Items))
	}
	return &all.Items[0]
}

// startPod returns when the Pod is ready, and the webhooks' Service leads to it.
func (in *installation) startPod() *testpod.Pod {
	deployment := in.deployment()
	spec := deployment.Spec.Template.Spec
	testcluster.Eventually(in, func() error { // Pod Security has its say
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "manager"}, Spec: spec}
		_, err := in.cluster.Client.CoreV1().Pods(in.namespace).Create(in.Context(), pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	})
	service := in.kubectl("get", "crd", databaseCRD, "-o=jsonpath={.spec.conversion.webhook.clientConfig.service.name}")
	found, err := in.cluster.Client.CoreV1().Services(in.namespace).Get(in.Context(), service, metav1.GetOptions{})
	exampletest.Must(in.T, err)
	for key, value := range found.Spec.Selector {
		if deployment.Spec.Template.Labels[key] != value {
			in.Fatalf("the Service selects %v", found.Spec.Selector)
		}
	}
	container := &deployment.Spec.Template.Spec.Containers[0]
	container.Ports = append(
		slices.DeleteFunc(container.Ports, func(p corev1.ContainerPort) bool { return p.Name == "webhooks" }),
		corev1.ContainerPort{Name: "target", ContainerPort: found.Spec.Ports[0].TargetPort.IntVal})

	pod := testpod.Start(in, in.cluster, deployment, in.manager)
	in.route(service, pod.Ports["target"])
	for _, probe := range []*corev1.Probe{container.LivenessProbe, container.ReadinessProbe} {
		testcluster.Eventually(in, func() error {
			if code, body := get("http://"+pod.Ports[probe.HTTPGet.Port.StrVal]+probe.HTTPGet.Path, ""); code != http.StatusOK {
				return fmt.Errorf("%s: %s", probe.HTTPGet.Path, body)
			}
			return nil
		})
	}
	return pod
}

// route does the work of kube-proxy, in fields that the manifests do not set.
func (in *installation) route(service, address string) {
	_, port, _ := net.SplitHostPort(address)
	in.kubectl("patch", "service", service, "-n", in.namespace, "--type=merge", "-p", `{"spec": {"type": "ExternalName", "externalName": "localhost"}}`)
	setPort := func(path string) string {
		return fmt.Sprintf(`[{"op": "add", "path": "%s/clientConfig/service/port", "value": %s}]`, path, port)
	}
	in.kubectl("patch", "crd", databaseCRD, "--type=json", "-p", setPort("/spec/conversion/webhook"))
	for name := range strings.FieldsSeq(in.kubectl("get", "mutatingwebhookconfigurations,validatingwebhookconfigurations", "-o=name")) {
		in.kubectl("patch", name, "--type=json", "-p", setPort("/webhooks/0"))
	}
}

// get returns the code 0 if there is no reply.
func get(url, token string) (code int, body string) {
	request, _ := http.NewRequest(http.MethodGet, url, nil) // the test has made the URL
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}
	reply, err := transport.RoundTrip(request)
	if err != nil {
		return 0, err.Error()
	}
	defer reply.Body.Close()
	text, _ := io.ReadAll(reply.Body) // the caller misses what is cut off
	return reply.StatusCode, string(text)
}

// wantWork creates a Database in the old version and with no class, so it needs both webhooks and then the controller.
func (in *installation) wantWork(namespace, name string) {
	in.Helper()
	in.eventually("apply", "-f", "database/config/samples/db.example.com_v1_databaseclass.yaml")
	database := fmt.Sprintf(`{"apiVersion": "db.example.com/v1alpha1", "kind": "Database", "metadata": {"name": %q}, "spec": {}}`, name)
	testcluster.Eventually(in, func() error {
		_, err := tryKubectl(in.T, in.cluster, database, "apply", "-n", namespace, "-f", "-")
		return err
	})
	in.eventually("get", "statefulset", name, "-n", namespace)
}

// wantGuardedMetrics takes a service account in default that may read them.
func (in *installation) wantGuardedMetrics(pod *testpod.Pod, reader string) {
	in.Helper()
	in.kubectl("create", "serviceaccount", "stranger")
	for token, want := range map[string]int{
		"":        http.StatusUnauthorized,
		"made-up": http.StatusUnauthorized,
		testpod.Token(in, in.cluster, "default", "stranger"): http.StatusForbidden,
		testpod.Token(in, in.cluster, "default", reader):     http.StatusOK,
	} {
		code, body := get("https://"+pod.Ports["metrics"]+"/metrics", token)
		if code != want || strings.Contains(body, "controller_runtime_reconcile_total") != (want == http.StatusOK) {
			in.Errorf("the metrics answer %d, want %d: %.200s", code, want, body)
		}
	}
}

func TestTheKustomizedManagerRunsAsItsDeploymentSays(t *testing.T) {
	t.Parallel()
	in := newInstallation(t, "database-system")
	in.kubectl("apply", "--server-side", "-k", "database/config")
	in.kubectl("create", "serviceaccount", "prometheus")
	in.kubectl("create", "clusterrolebinding", "prometheus", "--clusterrole=database-metrics-reader", "--serviceaccount=default:prometheus")
	pod := in.startPod()
	in.wantWork("default", "orders")
	in.wantGuardedMetrics(pod, "prometheus")
	exampletest.Must(t, pod.Stop())
}
