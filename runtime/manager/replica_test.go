//go:build unix

package manager_test

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/rest"

	"github.com/ctrlgen/ctrlgen/internal/faultproxy"
	"github.com/ctrlgen/ctrlgen/internal/sample"
	"github.com/ctrlgen/ctrlgen/internal/testcluster"
	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/cache"
	"github.com/ctrlgen/ctrlgen/runtime/controller"
	"github.com/ctrlgen/ctrlgen/runtime/manager"
)

// asManager, in the environment, makes the test binary a manager's binary.
const asManager = "MANAGER_TEST_MAIN"

func TestMain(m *testing.M) {
	if os.Getenv(asManager) == "" {
		os.Exit(m.Run())
	}
	go func() { // The test holds the other end, so this process cannot outlive it.
		_, _ = io.ReadAll(os.Stdin)
		os.Exit(3)
	}()
	os.Exit(sampleMain())
}

func sampleMain() int {
	var r sample.Reconciler
	flags := flag.NewFlagSet("manager", flag.ContinueOnError)
	gate := flags.String("gate", "", "")
	optional := flags.String("optional-group", "", "")
	flags.StringVar(&r.Group, "group", "", "")
	flags.DurationVar(&r.Options.Timeout, "timeout", 0, "")
	r.Hook = func(ctx context.Context, w *sample.Widget) (ctrl.Result, error) { return obey(ctx, *gate, w) }

	return manager.Main(flags, manager.Options{Name: "Sample_Shop"}, func(m *manager.Manager) error {
		m.Metrics().MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "shop_stock"}, func() float64 { return 7 }))
		if err := sample.Setup(m.Group(), &r); err != nil || *optional == "" {
			return err
		}
		source := cache.Whole(sample.WidgetKind(*optional), cache.Options{Optional: true})
		controller.Watches(m.Group().Handle("widget"), source, controller.WatchOptions[*sample.Widget]{
			Map: func(w *sample.Widget) ([]ctrl.Key, error) { return []ctrl.Key{ctrl.KeyOf(w)}, nil },
		})
		return nil
	})
}

// obey does what a Widget's note says, after a visit to the test's gate.
func obey(ctx context.Context, gate string, w *sample.Widget) (ctrl.Result, error) {
	if w.Spec.Note == "hang" {
		ctx = context.WithoutCancel(ctx)
	}
	query := url.Values{"name": {w.Name}, "note": {w.Spec.Note}, "token": {w.Status.Token}}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, gate+"?"+query.Encode(), nil)
	if err != nil {
		return ctrl.Done(), err
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return ctrl.Done(), err
	}
	reply.Body.Close()
	if w.Status.Token == "" {
		w.Status.Token = rand.String(8)
	}
	switch w.Spec.Note {
	case "terminal":
		return ctrl.Done(), ctrl.TerminalError(errors.New("out of paint"))
	case "panic":
		panic("out of paint")
	case "waiting":
		return ctrl.Waiting("Drying", ""), nil
	case "later":
		return ctrl.Done().After(time.Hour), nil
	}
	return ctrl.Done(), nil
}

// A replica is a manager's process.
type replica struct {
	t      *testing.T
	name   string
	proxy  *faultproxy.Proxy
	cmd    *exec.Cmd
	exited chan struct{}

	mu     sync.Mutex
	output strings.Builder
}

func (r *replica) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.output.Write(p)
}

func (r *replica) log() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.output.String()
}

// launch starts a manager that inherits no environment, and so knows of no cluster
// but those that the test names.
func launch(t *testing.T, env []string, args ...string) *replica {
	t.Helper()
	r := &replica{t: t, exited: make(chan struct{})}
	r.cmd = exec.Command(os.Args[0], append([]string{"--metrics-bind-address=127.0.0.1:0", "--health-probe-bind-address=127.0.0.1:0"}, args...)...)
	r.cmd.Env = append([]string{asManager + "=1", "HOME=" + t.TempDir(), "GORACE=atexit_sleep_ms=0"}, env...)
	r.cmd.Stdout, r.cmd.Stderr = r, r
	_, err := r.cmd.StdinPipe()
	must(t, err)
	must(t, r.cmd.Start())
	go func() {
		_ = r.cmd.Wait()
		close(r.exited)
	}()
	t.Cleanup(func() {
		_ = r.cmd.Process.Kill()
		<-r.exited
		if t.Failed() || strings.Contains(r.log(), "DATA RACE") {
			t.Errorf("the log of replica %s:\n%s", r.name, r.log())
		}
	})
	return r
}

// start launches a replica as the administrator, on the world's namespace.
func (w *world) start(name string, args ...string) *replica {
	w.t.Helper()
	return w.startAs(nil, name, args...)
}

func (w *world) startAs(user *rest.Config, name string, args ...string) *replica {
	w.t.Helper()
	return w.startBehind(w.cluster.Proxy(w.t, user), name, args...)
}

func (w *world) startBehind(proxy *faultproxy.Proxy, name string, args ...string) *replica {
	w.t.Helper()
	kubeconfig := filepath.Join(w.t.TempDir(), "kubeconfig")
	must(w.t, proxy.WriteKubeconfig(kubeconfig))
	r := launch(w.t, nil, append([]string{
		"--kubeconfig", kubeconfig, "--namespace", w.namespace, "--leader-election-namespace", w.namespace,
		"--log-format=json", "--log-level=debug", "--group", w.group, "--gate", w.gate.URL + "/" + name,
	}, args...)...)
	r.name, r.proxy = name, proxy
	return r
}

func (r *replica) terminate() { must(r.t, r.cmd.Process.Signal(syscall.SIGTERM)) }

func (r *replica) wantExit(code int) {
	r.t.Helper()
	testcluster.Receive(r.t, r.exited, "the replica to exit")
	if got := r.cmd.ProcessState.ExitCode(); got != code {
		r.t.Fatalf("the exit code is %d, want %d", got, code)
	}
}

func (r *replica) wantRunning() {
	r.t.Helper()
	select {
	case <-r.exited:
		r.t.Fatalf("replica %s has exited: %v", r.name, r.cmd.ProcessState)
	default:
	}
}

// waitForLog returns the first line that has all the given parts.
func (r *replica) waitForLog(parts ...string) (found string) {
	r.t.Helper()
	testcluster.Eventually(r.t, func() error {
		ended := false
		select {
		case <-r.exited:
			ended = true
		default:
		}
		for found = range strings.Lines(r.log()) {
			if containsAll(found, parts) {
				return nil
			}
		}
		if ended {
			r.t.Fatalf("replica %s has exited with no line that has %q", r.name, parts)
		}
		return fmt.Errorf("no line has %q", parts)
	})
	return found
}

func containsAll(text string, parts []string) bool {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return false
		}
	}
	return true
}

// get asks the server of metrics, probes or pprof.
func (r *replica) get(what, path string) (code int, body string) {
	r.t.Helper()
	var line struct{ Address string }
	must(r.t, json.Unmarshal([]byte(r.waitForLog(`"msg":"Serving"`, `"what":"`+what)), &line))
	reply, err := http.Get("http://" + line.Address + path)
	must(r.t, err)
	defer reply.Body.Close()
	data, err := io.ReadAll(reply.Body)
	must(r.t, err)
	return reply.StatusCode, string(data)
}

// waitForReply waits until a path answers with the code and all the given parts.
func (r *replica) waitForReply(what, path string, code int, parts ...string) {
	r.t.Helper()
	testcluster.Eventually(r.t, func() error {
		if got, body := r.get(what, path); got != code || !containsAll(body, parts) {
			return fmt.Errorf("%s answers %d, want %d with %q:\n%s", path, got, code, parts, body)
		}
		return nil
	})
}

func (r *replica) waitUntilReady() *replica {
	r.t.Helper()
	r.waitForReply("probes", "/readyz", http.StatusOK)
	return r
}

func (r *replica) waitForRequests(m faultproxy.Match, n int) {
	r.t.Helper()
	testcluster.Eventually(r.t, func() error {
		if got := r.proxy.Count(m); got < n {
			return fmt.Errorf("%d of %d requests like %+v", got, n, m)
		}
		return nil
	})
}
