// Package testpod runs a program as a Deployment describes it, with no container engine. Bubblewrap gives it a read-only
// root that holds little but itself, a network of its own, and no privileges. It needs Linux.
package testpod

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ctrlgen/ctrlgen/internal/testcluster"
	"github.com/ctrlgen/ctrlgen/internal/testpod/relay"
)

const (
	accountDir = "/var/run/secrets/kubernetes.io/serviceaccount"
	// user is that of the scaffolded Dockerfile.
	user = "65532"
)

// Pod is a running one.
type Pod struct {
	// Ports has an address on the test's loopback for each of the container's ports, by name.
	Ports map[string]string
	// Stop sends SIGTERM, and returns the error of the process.
	Stop func() error
}

// Isolated returns the command that runs a program in an empty root, as /program. more are further options of Bubblewrap.
func Isolated(t testing.TB, program string, more []string, args ...string) *exec.Cmd {
	options := []string{
		"--unshare-all", "--uid", user, "--gid", user, "--cap-drop", "ALL", "--die-with-parent", "--clearenv",
		"--proc", "/proc", "--dev", "/dev", "--ro-bind", program, "/program",
	}
	options = append(append(options, more...), "--remount-ro", "/", "/program")
	return exec.Command(testcluster.Tool(t, "bubblewrap", "bwrap"), append(options, args...)...)
}

// Start runs the first container of a Deployment, with manager as its image's entrypoint.
func Start(t testing.TB, c *testcluster.Cluster, deployment *appsv1.Deployment, manager string) *Pod {
	t.Helper()
	spec, dir := deployment.Spec.Template.Spec, t.TempDir()
	container := spec.Containers[0]
	if s := container.SecurityContext; s == nil || s.ReadOnlyRootFilesystem == nil || !*s.ReadOnlyRootFilesystem {
		t.Fatal("the Deployment asks for a root that can be written")
	}
	kubelet := filepath.Join(dir, "kubelet")
	if out, err := exec.Command("go", "build", "-o", kubelet, "github.com/ctrlgen/ctrlgen/internal/testpod/kubelet").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}

	pod := &Pod{Ports: map[string]string{}}
	sockets, ports := pod.connect(t, c, container.Ports)
	options := []string{
		"--ro-bind", manager, "/manager", "--ro-bind", accountFiles(t, c, deployment), accountDir, "--bind", sockets, "/sockets",
		"--setenv", "KUBERNETES_SERVICE_HOST", "127.0.0.1", "--setenv", "KUBERNETES_SERVICE_PORT", "6443",
	}
	// A build without cgo would compile every dependency again.
	for _, libraries := range []string{"/lib", "/lib64", "/usr/lib"} {
		options = append(options, "--ro-bind-try", libraries, libraries)
	}
	for _, variable := range container.Env {
		options = append(options, "--setenv", variable.Name, variable.Value)
	}
	options = append(options, secretMounts(t, c, deployment)...)

	cmd := Isolated(t, kubelet, options, append([]string{strings.Join(ports, " "), "/manager"}, container.Args...)...)
	log, err := os.Create(filepath.Join(dir, "log"))
	must(t, err)
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	input, err := cmd.StdinPipe()
	must(t, err)
	must(t, cmd.Start())
	wait := sync.OnceValue(cmd.Wait)
	pod.Stop = func() error { return errors.Join(input.Close(), wait()) }
	t.Cleanup(func() {
		_, _ = cmd.Process.Kill(), wait() // it may have ended
		if t.Failed() {
			text, _ := os.ReadFile(log.Name())
			t.Logf("the Pod's log:\n%s", text)
		}
	})
	return pod
}

// connect returns a folder of sockets that lead to the API server, and from the test to the Pod's ports.
func (p *Pod) connect(t testing.TB, c *testcluster.Cluster, declared []corev1.ContainerPort) (sockets string, ports []string) {
	sockets, err := os.MkdirTemp("", "pod") // the path of a socket must be short
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(sockets)) })
	forward := func(network, address, toNetwork, toAddress string) string {
		listener, err := net.Listen(network, address)
		must(t, err)
		t.Cleanup(func() { listener.Close() })
		go relay.Serve(listener, toNetwork, toAddress)
		return listener.Addr().String()
	}
	server, err := url.Parse(c.Config().Host)
	must(t, err)
	forward("unix", filepath.Join(sockets, "api"), "tcp", server.Host)
	for _, port := range declared {
		number := strconv.Itoa(int(port.ContainerPort))
		p.Ports[port.Name] = forward("tcp", "127.0.0.1:0", "unix", filepath.Join(sockets, number))
		ports = append(ports, number)
	}
	return sockets, ports
}

func accountFiles(t testing.TB, c *testcluster.Cluster, deployment *appsv1.Deployment) string {
	token := Token(t, c, deployment.Namespace, deployment.Spec.Template.Spec.ServiceAccountName)
	return folderOf(t, map[string][]byte{"token": []byte(token), "ca.crt": c.Config().CAData, "namespace": []byte(deployment.Namespace)})
}

// Token returns a new one of a service account.
func Token(t testing.TB, c *testcluster.Cluster, namespace, account string) string {
	issued, err := c.Client.CoreV1().ServiceAccounts(namespace).CreateToken(t.Context(), account, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	must(t, err)
	return issued.Status.Token
}

func secretMounts(t testing.TB, c *testcluster.Cluster, deployment *appsv1.Deployment) (options []string) {
	spec := deployment.Spec.Template.Spec
	secrets := map[string]*corev1.SecretVolumeSource{}
	for _, volume := range spec.Volumes {
		secrets[volume.Name] = volume.Secret
	}
	for _, mount := range spec.Containers[0].VolumeMounts {
		if secrets[mount.Name] == nil {
			must(t, fmt.Errorf("the volume %s is no Secret, and only those can be mounted", mount.Name))
		}
		secret, err := c.Client.CoreV1().Secrets(deployment.Namespace).Get(t.Context(), secrets[mount.Name].SecretName, metav1.GetOptions{})
		must(t, err)
		options = append(options, "--ro-bind", folderOf(t, secret.Data), mount.MountPath)
	}
	return options
}

func folderOf(t testing.TB, files map[string][]byte) string {
	dir := t.TempDir()
	for name, content := range files {
		must(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	return dir
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
