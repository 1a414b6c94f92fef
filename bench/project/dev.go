package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/ctrlgen/ctrlgen/bench/internal/report"
)

const (
	// loopLimit ends a loop in which something never happens.
	loopLimit = 20 * time.Minute
	// startupRest lets a new manager finish starting before the next save, on either side.
	startupRest = time.Second
)

// editLoop times `ctrlgen dev` from the save of a reconciler until a process with the new code starts.
func (b *bench) editLoop(ctx context.Context, into *report.Report) error {
	ctx, cancel := context.WithTimeout(ctx, loopLimit)
	defer cancel()
	var loops [2]*loop
	for i, p := range b.projects {
		l, err := startLoop(ctx, p)
		if err != nil {
			return err
		}
		defer l.stop()
		loops[i] = l
	}
	seconds, err := takeTurns(b.saves, func(side int) (float64, error) {
		time.Sleep(startupRest)
		return loops[side].save()
	})
	if err != nil {
		return err
	}
	into.Add(report.Paired("from a save to the new code running", "s", seconds[0], seconds[1]).AtMost(0.5))
	return nil
}

// loop is a running `ctrlgen dev`.
type loop struct {
	cmd    *exec.Cmd
	stderr *bufio.Scanner
	// source is the reconciler's file, and original what it held at first.
	source   string
	original []byte
}

// startLoop returns once the manager runs.
func startLoop(ctx context.Context, p project) (*loop, error) {
	l := &loop{
		cmd:    exec.CommandContext(ctx, p.tool, "dev"),
		source: filepath.Join(p.dir, "internal", "controller", "widget", "reconciler.go"),
	}
	var err error
	l.original, err = os.ReadFile(l.source)
	if err != nil {
		return nil, err
	}
	l.cmd.Dir = p.dir
	l.cmd.Cancel = func() error { return l.cmd.Process.Signal(syscall.SIGTERM) }
	stderr, err := l.cmd.StderrPipe()
	if err != nil {
		return nil, err
	}
	l.stderr = bufio.NewScanner(stderr)
	if err := l.cmd.Start(); err != nil {
		return nil, err
	}
	if err := l.waitFor("the manager is running"); err != nil {
		l.stop()
		return nil, err
	}
	return l, nil
}

// save changes the reconciler's package so that it prints a line, and returns the seconds until it has.
func (l *loop) save() (float64, error) {
	start := time.Now()
	line := fmt.Sprint("saved at ", start.UnixNano()) // no build cache has seen it
	edited := fmt.Sprintf("%s\nfunc init() { println(%q) }\n", l.original, line)
	if err := os.WriteFile(l.source, []byte(edited), 0o666); err != nil {
		return 0, err
	}
	err := l.waitFor(line)
	return time.Since(start).Seconds(), err
}

func (l *loop) waitFor(text string) error {
	var said []string
	for l.stderr.Scan() {
		if strings.Contains(l.stderr.Text(), text) {
			return nil
		}
		said = append(said, l.stderr.Text())
	}
	return fmt.Errorf("ctrlgen dev has ended before it printed %q:\n%s", text, strings.Join(said, "\n"))
}

// stop also puts the reconciler back, for the parts that follow.
func (l *loop) stop() {
	_ = l.cmd.Process.Signal(syscall.SIGTERM) // it fails only if the process has ended
	_ = l.cmd.Wait()
	_ = os.WriteFile(l.source, l.original, 0o666) // the edit does no harm
}
