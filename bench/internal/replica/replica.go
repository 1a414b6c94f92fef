// Package replica runs a manager's binary, and reads its log, its metrics and its use of the machine.
package replica

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// Command says what to run. The binary must know controller-runtime's flags for addresses and the kubeconfig.
type Command struct {
	Binary, Kubeconfig string
	Args, Env          []string
	// Log gets a copy of the output. Default: nobody does.
	Log io.Writer
}

// Replica is a process that was started.
type Replica struct {
	Started time.Time

	cmd            *exec.Cmd
	metrics, pprof string
	exited         chan struct{}

	mu    sync.Mutex
	lines []Line
}

// Line is a line of output, and when it came.
type Line struct {
	Text string
	At   time.Time
}

// Start starts a process that serves on loopback only, and is killed when ctx ends.
func Start(ctx context.Context, c Command) (*Replica, error) {
	addresses, err := freeAddresses(2)
	if err != nil {
		return nil, err
	}
	r := &Replica{metrics: addresses[0], pprof: addresses[1], exited: make(chan struct{})}
	r.cmd = exec.CommandContext(ctx, c.Binary, append([]string{
		"--kubeconfig=" + c.Kubeconfig,
		"--metrics-bind-address=" + r.metrics,
		"--pprof-bind-address=" + r.pprof,
		"--health-probe-bind-address=0",
	}, c.Args...)...)
	r.cmd.Env = append(os.Environ(), c.Env...)
	r.cmd.SysProcAttr = diesWithParent()
	output, err := r.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	r.cmd.Stderr = r.cmd.Stdout
	r.Started = time.Now()
	if err := r.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		defer close(r.exited)
		r.read(output, c.Log)
		_ = r.cmd.Wait() // The outcome is in ProcessState.
	}()
	return r, nil
}

func freeAddresses(n int) (addresses []string, err error) {
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses, nil
}

func (r *Replica) read(output io.Reader, log io.Writer) {
	for reader := bufio.NewReader(output); ; {
		text, err := reader.ReadString('\n')
		if log != nil {
			fmt.Fprint(log, text)
		}
		r.mu.Lock()
		r.lines = append(r.lines, Line{text, time.Now()})
		r.mu.Unlock()
		if err != nil {
			return
		}
	}
}

// Lines returns the output so far.
func (r *Replica) Lines() []Line {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clip(r.lines)
}

// Said returns the first line that holds all the words.
func (r *Replica) Said(words ...string) (Line, bool) {
	for _, line := range r.Lines() {
		if !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(line.Text, word) }) {
			return line, true
		}
	}
	return Line{}, false
}

// Until polls done, and fails if ctx or the process ends first. The error has the end of the log.
func (r *Replica) Until(ctx context.Context, what string, period time.Duration, done func() bool) error {
	for !done() {
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w\n%s", what, context.Cause(ctx), r.Tail())
		case <-r.exited:
			return fmt.Errorf("waiting for %s: the process ended with %v\n%s", what, r.cmd.ProcessState, r.Tail())
		case <-time.After(period):
		}
	}
	return nil
}

// WaitFor waits for a line that holds all the words.
func (r *Replica) WaitFor(ctx context.Context, words ...string) (line Line, err error) {
	err = r.Until(ctx, fmt.Sprintf("a line with %q", words), 20*time.Millisecond, func() (found bool) {
		line, found = r.Said(words...)
		return found
	})
	return line, err
}

// Tail returns the last lines of the output.
func (r *Replica) Tail() string {
	var tail strings.Builder
	lines := r.Lines()
	for _, line := range lines[max(0, len(lines)-8):] {
		tail.WriteString("\t" + line.Text)
	}
	return strings.TrimRight(tail.String(), "\t\n")
}

// Running reports whether the process has yet to end.
func (r *Replica) Running() bool {
	select {
	case <-r.exited:
		return false
	default:
		return true
	}
}

// Wait waits for the process to end.
func (r *Replica) Wait() *os.ProcessState {
	<-r.exited
	return r.cmd.ProcessState
}

// Stop sends a signal and waits for the process to end.
func (r *Replica) Stop(signal syscall.Signal) *os.ProcessState {
	_ = r.cmd.Process.Signal(signal) // It fails only if the process has ended.
	return r.Wait()
}
