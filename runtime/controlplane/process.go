package controlplane

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
)

// A tether says how to run a server so that it cannot outlive this process.
type tether struct {
	name           string
	path           string    // what to execute
	stdout, stderr io.Writer // what to connect it to
	log            string    // the file that gets the server's output
	cut            func()    // ends the server where the system allows; repeatable
}

// launch calls start, which runs t.path and waits until it is healthy. A failure
// comes with the end of the server's log.
func (t *tether) launch(ctx context.Context, start func() error) error {
	stop := context.AfterFunc(ctx, t.cut)
	err := start()
	if !stop() {
		return fmt.Errorf("starting %s: %w", t.name, context.Cause(ctx))
	}
	if err != nil {
		return fmt.Errorf("starting %s: %w%s", t.name, err, t.lastWords())
	}
	return nil
}

func (t *tether) lastWords() string {
	log, err := os.ReadFile(t.log)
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
