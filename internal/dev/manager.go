package dev

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/ctrlgen/ctrlgen/internal/shared/explanation"
)

// stopPatience is how long the manager has for a graceful shutdown before it is killed. The edit loop will not
// wait out a whole grace period.
const stopPatience = 5 * time.Second

// build compiles the main package in dir, beside the binary that may be running.
func (l *loop) build(ctx context.Context, dir string) (digest, error) {
	l.sayf("building")
	next := l.executable("next")
	cmd := exec.CommandContext(ctx, "go", slices.Concat([]string{"build", "-buildvcs=false"}, l.buildFlags, []string{"-o", next, dir})...)
	cmd.Dir, cmd.SysProcAttr = l.root, ownGroup()
	cmd.Env = append(cmd.Environ(), "GOTMPDIR="+l.scratch) // a killed go command does not clean up
	cmd.Cancel = func() error { return killGroup(cmd.Process) }
	if out, err := cmd.CombinedOutput(); err != nil {
		return digest{}, fmt.Errorf("%sgo build: %w", out, err)
	}
	return digestOf(next)
}

// linkerFlags leave out the tables that only a debugger reads, as `go run` does, for they take much of the linker's time.
// Flags of the user's own for the linker or the compiler keep them.
func linkerFlags(ctx context.Context, root string) []string {
	cmd := exec.CommandContext(ctx, "go", "env", "GOFLAGS")
	cmd.Dir = root
	goFlags, _ := cmd.Output() // the build meets the same fault, and reports it
	if bytes.Contains(goFlags, []byte("-ldflags")) || bytes.Contains(goFlags, []byte("-gcflags")) {
		return nil
	}
	return []string{"-ldflags=-s -w"}
}

func (l *loop) executable(name string) string {
	if runtime.GOOS == "windows" {
		name += ".exe"
	}
	return filepath.Join(l.scratch, name)
}

// process is a started manager.
type process struct {
	cmd      *exec.Cmd
	stopping atomic.Bool
	ended    chan struct{}
}

func (p *process) running() bool {
	if p == nil {
		return false
	}
	select {
	case <-p.ended:
		return false
	default:
		return true
	}
}

// startManager runs the latest build.
func (l *loop) startManager(flags []string) error {
	binary := l.executable("manager")
	if err := os.Rename(l.executable("next"), binary); err != nil {
		return err
	}
	if err := l.publishDebugAddress(); err != nil {
		return err
	}
	cmd := exec.Command(binary, slices.Concat([]string{
		"--kubeconfig=" + l.cluster.kubeconfig,
		"--metrics-bind-address=127.0.0.1:0",
		"--health-probe-bind-address=127.0.0.1:0",
	}, flags, l.ManagerArgs)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = l.root, l.Stdout, l.Stderr, ownGroup()
	// Clients that the user's code makes by itself must not find another cluster either.
	inCluster := func(v string) bool { return strings.HasPrefix(v, "KUBERNETES_SERVICE_") }
	cmd.Env = append(slices.DeleteFunc(cmd.Environ(), inCluster), "KUBECONFIG="+l.cluster.kubeconfig)
	cmd.Env = append(cmd.Env, explanation.AddressVariable+"="+l.debugAddress)

	p, started := &process{cmd: cmd, ended: make(chan struct{})}, make(chan error)
	go func() {
		defer close(p.ended)
		runtime.LockOSThread() // Linux ends the child with the thread that started it
		err := cmd.Start()
		started <- err
		if err != nil {
			return
		}
		_ = cmd.Wait()             // cmd.ProcessState says how it ended
		_ = killGroup(cmd.Process) // whatever the manager has started; mostly nothing
		if !p.stopping.Load() {
			l.sayf("the manager has ended (%s); it starts again on the next save", cmd.ProcessState)
		}
	}()
	if err := <-started; err != nil {
		return err
	}
	l.manager = p
	return nil
}

func (l *loop) stopManager() {
	p := l.manager
	if !p.running() {
		return
	}
	p.stopping.Store(true)
	_ = terminate(p.cmd.Process) // it may just have ended
	select {
	case <-p.ended:
	case <-time.After(stopPatience):
		l.sayf("the manager has not stopped in %s, and is killed", stopPatience)
		_ = killGroup(p.cmd.Process)
		<-p.ended
	}
}

// freeAddress returns one on loopback for a manager to listen on.
func freeAddress() (string, error) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return free.Addr().String(), free.Close()
}
