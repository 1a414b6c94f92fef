// Package exampletest runs the examples' managers in their tests.
package exampletest

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/go-logr/logr/testr"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/ctrlgen/ctrlgen/internal/faultproxy"
	"github.com/ctrlgen/ctrlgen/internal/testcluster"
	"github.com/ctrlgen/ctrlgen/runtime/ctrltest"
	"github.com/ctrlgen/ctrlgen/runtime/manager"
)

// Proxy stands between a controller and the test's server. It acts as the user who has the rules of config/rbac.
func Proxy(t *testing.T, env *ctrltest.Env) *faultproxy.Proxy {
	t.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", env.Kubeconfig())
	Must(t, err)
	proxy, err := faultproxy.New(config)
	Must(t, err)
	t.Cleanup(proxy.Close)
	return proxy
}

// Must ends the test on an error.
func Must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Manager is one that runs in the test's process.
type Manager struct {
	*manager.Manager
	// Stop shuts it down gracefully. The end of the test does so too.
	Stop func()
	t    *testing.T
}

// Run starts a manager behind the proxy.
func Run(t *testing.T, proxy *faultproxy.Proxy, options manager.Options, setup func(*manager.Manager) error) *Manager {
	t.Helper()
	options.Logger = testr.New(t)
	m, err := manager.New(proxy.Config(), options)
	Must(t, err)
	Must(t, setup(m))
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- m.Run(ctx) }()
	stop := sync.OnceFunc(func() {
		cancel()
		if t.Failed() {
			m.Abort()
		}
		if err := <-ended; err != nil {
			t.Errorf("the manager ended with: %v", err)
		}
	})
	t.Cleanup(stop)
	return &Manager{Manager: m, Stop: stop, t: t}
}

// Settle waits until the manager is ready and has nothing to do.
func (m *Manager) Settle() {
	m.t.Helper()
	testcluster.Eventually(m.t, func() error {
		if err := m.Ready(m.t.Context()); err != nil {
			return err
		}
		if idle, err := m.Group().Idle(m.t.Context()); err != nil || !idle {
			return errors.Join(errors.New("the manager is not idle"), err)
		}
		return nil
	})
}

// Metric returns the sum of the series whose name and labels start with prefix, and how many there are.
func (m *Manager) Metric(prefix string) (sum float64, series int) {
	m.t.Helper()
	reply := httptest.NewRecorder()
	m.Handler().ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	for line := range strings.Lines(reply.Body.String()) {
		if fields := strings.Fields(line); strings.HasPrefix(line, prefix) {
			value, err := strconv.ParseFloat(fields[len(fields)-1], 64)
			Must(m.t, err)
			sum, series = sum+value, series+1
		}
	}
	return sum, series
}

// Build compiles the package under test, and returns the binary.
func Build(t *testing.T) string {
	t.Helper()
	binary := filepath.Join(t.TempDir(), "manager")
	if out, err := exec.Command("go", "build", "-o", binary, ".").CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, out)
	}
	return binary
}

// Process is a running binary.
type Process struct {
	t   *testing.T
	cmd *exec.Cmd
	log bytes.Buffer
}

// Exec starts a manager's binary with no open port. The end of the test kills it.
func Exec(t *testing.T, binary, kubeconfig string, flags ...string) *Process {
	t.Helper()
	flags = append(flags, "--kubeconfig="+kubeconfig, "--metrics-bind-address=0", "--health-probe-bind-address=0")
	p := &Process{t: t, cmd: exec.Command(binary, flags...)}
	p.cmd.Stderr = &p.log
	Must(t, p.cmd.Start())
	t.Cleanup(func() {
		p.Kill()
		if t.Failed() {
			t.Logf("log of process %d:\n%s", p.cmd.Process.Pid, &p.log)
		}
	})
	return p
}

// Kill is kill -9.
func (p *Process) Kill() {
	if p.cmd.ProcessState == nil {
		_ = p.cmd.Process.Kill() // it may have ended by itself
		_ = p.cmd.Wait()         // the signal is the expected outcome
	}
}

// Terminate sends SIGTERM, and fails the test unless the exit code is 0.
func (p *Process) Terminate() {
	p.t.Helper()
	Must(p.t, p.cmd.Process.Signal(syscall.SIGTERM))
	Must(p.t, p.cmd.Wait())
}
