// Command demo runs examples/template against a local API server, and shows what its controller makes of one Template.
// Run it at the repository's root, as `make demo` does.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"sigs.k8s.io/yaml"

	templatesv1alpha1 "github.com/ctrlgen/ctrlgen/examples/template/api/templates/v1alpha1"
	"github.com/ctrlgen/ctrlgen/examples/template/pkg/generated/clientset/versioned"
	"github.com/ctrlgen/ctrlgen/runtime/controlplane"
)

const example = "./examples/template"

func main() {
	log.SetFlags(0)
	log.SetPrefix("==> ")
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	stop()
	if err != nil {
		log.Fatal(err)
	}
	log.Print("the controller shut down gracefully, and the API server is gone")
}

func run(ctx context.Context) (err error) {
	scratch, err := os.MkdirTemp("", "ctrlgen-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)

	log.Print("building the manager")
	binary := filepath.Join(scratch, "manager")
	build := exec.CommandContext(ctx, "go", "build", "-o", binary, example+"/cmd/manager")
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}

	log.Print("starting an API server on loopback")
	server, err := controlplane.Start(ctx, controlplane.Options{
		CRDs:     []string{example + "/config/crd"},
		Progress: os.Stderr,
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Stop()) }()

	log.Print("running the controller against ", server.Config().Host)
	manager := exec.Command(binary, "--kubeconfig", server.Kubeconfig(), "--metrics-bind-address=0",
		"--health-probe-bind-address=0")
	manager.Stdout, manager.Stderr = os.Stdout, os.Stderr
	if err := manager.Start(); err != nil {
		return err
	}
	defer func() {
		log.Print("stopping the controller")
		err = errors.Join(err, manager.Process.Signal(syscall.SIGTERM), manager.Wait())
	}()
	return show(ctx, server)
}

func show(ctx context.Context, server *controlplane.Server) error {
	clientset, err := versioned.NewForConfig(server.Config())
	if err != nil {
		return err
	}
	core, err := corev1client.NewForConfig(server.Config())
	if err != nil {
		return err
	}

	log.Print("creating a Template")
	templates := clientset.TemplatesV1alpha1().Templates(metav1.NamespaceDefault)
	template, err := templates.Create(ctx, &templatesv1alpha1.Template{
		ObjectMeta: metav1.ObjectMeta{Name: "greeting"},
		Spec:       templatesv1alpha1.TemplateSpec{Data: map[string]string{"message": "hello"}},
	}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	const interval = 100 * time.Millisecond
	err = wait.PollUntilContextTimeout(ctx, interval, time.Minute, true, func(ctx context.Context) (bool, error) {
		template, err = templates.Get(ctx, template.Name, metav1.GetOptions{})
		if err != nil {
			return false, err
		}
		conditions := template.Status.Conditions
		return len(conditions) > 0 && conditions[0].Status == metav1.ConditionTrue, nil
	})
	if err != nil {
		return fmt.Errorf("the Template did not become ready: %w", err)
	}
	configMap, err := core.ConfigMaps(template.Namespace).Get(ctx, template.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	configMap.ManagedFields = nil
	text, err := yaml.Marshal(configMap)
	if err != nil {
		return err
	}
	log.Printf("the Template is ready, and this is its ConfigMap:\n%s", text)
	return nil
}
