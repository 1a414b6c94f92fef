//go:build unix

package main

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/ctrlgen/ctrlgen/internal/testcluster"
	"github.com/ctrlgen/ctrlgen/runtime/controlplane"
)

// devRun is a running `ctrlgen dev`.
type devRun struct {
	terminal
	cmd   *exec.Cmd
	ended chan error
	// temp is its TMPDIR, and log has its output, of which the test has read the first seen bytes.
	temp, log string
	seen      int

	client  kubernetes.Interface
	widgets dynamic.ResourceInterface
}

func startDev(c terminal, args ...string) *devRun {
	d := &devRun{terminal: c, ended: make(chan error, 1), temp: c.t.TempDir()}
	log, err := os.CreateTemp(c.t.TempDir(), "log")
	c.check(err)
	defer log.Close()
	d.log = log.Name()
	d.cmd = c.with("TMPDIR="+d.temp, "GOFLAGS="+compileFlags).command("ctrlgen", append([]string{"dev"}, args...)...)
	d.cmd.Stdout, d.cmd.Stderr, d.cmd.SysProcAttr = log, log, &syscall.SysProcAttr{Setpgid: true}
	c.check(d.cmd.Start())
	go func() {
		d.ended <- d.cmd.Wait()
		close(d.ended)
	}()
	c.t.Cleanup(func() {
		_ = d.cmd.Process.Signal(os.Interrupt) // it has ended, unless the test has failed
		if <-d.ended; c.t.Failed() {
			c.t.Logf("ctrlgen dev has printed:\n%s", d.output())
		}
	})

	config, err := clientcmd.BuildConfigFromFlags("", strings.Trim(d.await(`export KUBECONFIG=(.*)\n`), "'"))
	c.check(err)
	d.client = kubernetes.NewForConfigOrDie(config)
	d.widgets = dynamic.NewForConfigOrDie(config).
		Resource(schema.GroupVersionResource{Group: "shop.example.com", Version: "v1alpha1", Resource: "widgets"}).Namespace("default")
	return d
}

func (d *devRun) output() string {
	content, err := os.ReadFile(d.log)
	d.check(err)
	return string(content)
}

// await reads on until the pattern matches, and returns its last group. It allows for a build with a cold cache.
func (d *devRun) await(pattern string) string {
	d.t.Helper()
	for re, deadline := regexp.MustCompile(pattern), time.After(15*time.Minute); ; {
		rest := d.output()[d.seen:]
		if at := re.FindStringSubmatchIndex(rest); at != nil {
			d.seen += at[1]
			return rest[at[len(at)-2]:at[len(at)-1]]
		}
		select {
		case err := <-d.ended:
			d.t.Fatalf("dev has ended (%v) before it printed %s", err, pattern)
		case <-deadline:
			d.t.Fatalf("dev has not printed %s", pattern)
		case <-time.After(100 * time.Millisecond):
		}
	}
}

func (d *devRun) awaitManager() int {
	d.t.Helper()
	pid, err := strconv.Atoi(d.await(`the manager is running \(process (\d+)\)`))
	d.check(err)
	return pid
}

// sample returns the one Widget.
func (d *devRun) sample() *unstructured.Unstructured {
	d.t.Helper()
	list, err := d.widgets.List(d.t.Context(), metav1.ListOptions{})
	if d.check(err); len(list.Items) != 1 {
		d.t.Fatalf("there are %d Widgets, want the sample", len(list.Items))
	}
	return &list.Items[0]
}

func (d *devRun) setMessage(message string) {
	d.t.Helper()
	_, err := d.widgets.Patch(d.t.Context(), d.sample().GetName(), types.MergePatchType, fmt.Appendf(nil, `{"spec":{"message":%q}}`, message), metav1.PatchOptions{})
	d.check(err)
}

func (d *devRun) awaitMessage(want string) {
	d.t.Helper()
	name := d.sample().GetName()
	testcluster.Eventually(d.t, func() error {
		configMap, err := d.client.CoreV1().ConfigMaps("default").Get(d.t.Context(), name, metav1.GetOptions{})
		if err == nil && configMap.Data["message"] != want {
			err = fmt.Errorf("the ConfigMap holds %q, want %q", configMap.Data, want)
		}
		return err
	})
}

// interrupt presses Ctrl-C, which signals the whole process group, and checks that nothing is left.
func (d *devRun) interrupt() {
	d.t.Helper()
	d.check(syscall.Kill(-d.cmd.Process.Pid, syscall.SIGINT))
	d.check(testcluster.Receive(d.t, d.ended, "the end of dev"))
	// Every process of dev's has its temporary folder on its command line.
	testcluster.Eventually(d.t, func() error {
		for line := range strings.Lines(d.run("ps", "-A", "-ww", "-o", "args")) {
			if strings.Contains(line, d.temp) {
				return errors.New("still running: " + line)
			}
		}
		return nil
	})
	left, err := os.ReadDir(d.temp)
	// golang.org/x/tools makes this folder in every test binary.
	if left = slices.DeleteFunc(left, func(e os.DirEntry) bool { return e.Name() == "goimports" }); err != nil || len(left) > 0 {
		d.t.Errorf("dev has left the temporary files %v (%v)", left, err)
	}
}

func TestDev(t *testing.T) {
	t.Parallel()
	c := newTerminal(t)
	c.run("ctrlgen", "init", "example.com/shop", "shop", "--kind", "Widget", "--group", "shop.example.com")

	// The user's own cluster, which nothing has asked for.
	current := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("the cluster in $KUBECONFIG has got %s %s", r.Method, r.URL)
	}))
	defer current.Close()
	c.check(controlplane.WriteKubeconfig(c.path("kubeconfig"), &rest.Config{Host: current.URL}))
	c = c.with("KUBECONFIG="+c.path("kubeconfig"), "USE_EXISTING_CLUSTER=true").in("shop")
	const reconciler, apiTypes = "internal/controller/widget/reconciler.go", "api/shop/v1alpha1/widget_types.go"

	t.Run("on a local server", func(t *testing.T) {
		c.t = t
		d := startDev(c, "--", "--log-level=debug")
		d.expect(d.output(), `the API server is at https://127\.0\.0\.1:`)
		first := d.awaitManager()
		uid := d.sample().GetUID()
		d.setMessage("one")
		d.awaitMessage("one")

		d.edit(reconciler, "obj.Spec.Message", "obj.Spec.Message + obj.Spec.Suffix")
		d.await(`reconciler.go:\d+:\d+: obj.Spec.Suffix undefined(?s:.*)the last good build keeps running`)
		d.edit(apiTypes, "type WidgetSpec struct {", "type WidgetSpec struct {\n\t// +kubebuilder:default=\"!\"\n\tSuffix strin `json:\"suffix,omitempty\"`")
		d.await(`widget_types.go:\d+:\d+: .*strin\b(?s:.*)the last good build keeps running`)
		d.setMessage("two")
		d.awaitMessage("two")

		// The suffix shows only with both the new CRD and the new binary.
		d.edit(apiTypes, "strin `", "string `")
		second := d.awaitManager()
		d.awaitMessage("two!")
		if err := syscall.Kill(first, 0); err == nil || d.sample().GetUID() != uid {
			t.Error("after a restart, the old manager is running or the object is another")
		}

		d.check(syscall.Kill(second, syscall.SIGKILL))
		d.await(`the manager has ended`)
		d.write(reconciler, d.read(reconciler))
		d.awaitManager()
		if changes := strings.Count(d.output(), " changed\n"); changes != 4 {
			t.Errorf("dev has seen %d changes in 4 saves", changes)
		}
		d.interrupt()
	})

	t.Run("on a cluster that is named", func(t *testing.T) {
		c.t = t
		cluster := testcluster.Private(t, testcluster.List)
		d := startDev(c, "--kubeconfig", cluster.Kubeconfig())
		d.expect(d.output(), regexp.QuoteMeta("the API server is at "+cluster.Config().Host))
		d.awaitManager()
		d.setMessage("three")
		suffix, _, _ := unstructured.NestedString(d.sample().Object, "spec", "suffix")
		d.awaitMessage("three" + suffix)
		d.edit(reconciler, "obj.Spec.Message", `"> " + obj.Spec.Message`)
		d.await("building")
		d.interrupt()
		if message, _, _ := unstructured.NestedString(d.sample().Object, "spec", "message"); message != "three" {
			t.Errorf("after dev has ended, the sample's message is %q", message)
		}
	})

	t.Run("explain", func(t *testing.T) {
		c.t = t
		explainTheManualsBug(c, reconciler)
	})
}
