package controlplane

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// A program says how to run a server.
type program struct {
	name, binary string
	args         []string
	env          []string // added to that of this process
	dir          string   // gets the log
	// ownsDir has dir removed when the server is killed, so that a parent that dies leaves nothing behind.
	ownsDir bool
}

// A process is a running server. It cannot outlive this process.
type process struct {
	name   string
	log    string // the file that gets its output
	kill   func()
	exited chan struct{}
	status *os.ProcessState // set before exited is closed
}

func (p program) start() (*process, error) {
	log, err := os.Create(filepath.Join(p.dir, p.name+".log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd, kill, err := p.command()
	if err != nil {
		return nil, fmt.Errorf("starting %s: %w", p.name, err)
	}
	cmd.Env = append(os.Environ(), p.env...)
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("starting %s: %w", p.name, err)
	}
	running := &process{name: p.name, log: log.Name(), kill: kill, exited: make(chan struct{})}
	go running.reap(cmd)
	return running, nil
}

func (p *process) reap(cmd *exec.Cmd) {
	_ = cmd.Wait() // The status says the same.
	p.status = cmd.ProcessState
	close(p.exited)
}

// await calls wait, whose context ends if the server exits. A failure comes with the end of the server's log.
func (p *process) await(ctx context.Context, wait func(context.Context) error) error {
	alive, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-p.exited:
			cancel()
		case <-alive.Done():
		}
	}()
	err := wait(alive)
	if ended := p.ended(); ended != nil {
		return ended
	}
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("starting %s: %w", p.name, context.Cause(ctx))
	}
	return fmt.Errorf("starting %s: %w%s", p.name, err, p.endOfLog())
}

// ended returns nil while the server runs, and afterwards an error with the end of its log.
func (p *process) ended() error {
	select {
	case <-p.exited:
		return fmt.Errorf("%s has ended (%s)%s", p.name, p.status, p.endOfLog())
	default:
		return nil
	}
}

// stop kills the server, because the API server's graceful shutdown waits a minute for open watches.
// It does nothing for a nil process, or one that has ended.
func (p *process) stop() {
	if p != nil {
		p.kill()
		<-p.exited
	}
}

func (p *process) endOfLog() string {
	log, err := os.ReadFile(p.log)
	if err != nil || len(log) == 0 {
		return ""
	}
	return "\n" + tail(string(log))
}

// tail returns the last lines of a program's output, indented.
func tail(output string) string {
	lines := strings.Split(strings.TrimSpace(output), "\n")
	return "\t" + strings.Join(lines[max(0, len(lines)-15):], "\n\t")
}

// loopback is the only address that the servers listen on.
const loopback = "127.0.0.1"

// freePort returns a port that nothing listens on at the moment.
func freePort() (int, error) {
	listener, err := net.Listen("tcp", loopback+":0")
	if err != nil {
		return 0, err
	}
	return listener.Addr().(*net.TCPAddr).Port, listener.Close()
}
