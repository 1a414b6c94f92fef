package ctrltest

import (
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// A failure shows this much, so that its cause is not buried.
const (
	shownObjects  = 3
	shownLogLines = 100
)

// describe returns an object as the server has it, and its events.
func (e *Env) describe(at ref) string {
	e.described[at.String()] = true
	ctx, cancel := e.context()
	defer cancel()
	live, err := e.resource(at).Get(ctx, at.name, metav1.GetOptions{})
	if err != nil {
		return fmt.Sprintf("--- %s: %v\n", at, err)
	}
	live.SetManagedFields(nil)
	text, err := yaml.Marshal(live)
	if err != nil {
		return fmt.Sprintf("--- %s: %v\n", at, err)
	}
	var b strings.Builder
	fmt.Fprintf(&b, "--- %s:\n%s--- its events:\n", at, text)
	events, err := e.events(ctx, live.GetKind(), live)
	if err != nil {
		fmt.Fprintln(&b, err)
	} else if len(events) == 0 {
		b.WriteString("none\n")
	}
	for _, event := range events {
		fmt.Fprintf(&b, "%s %s: %s\n", event.Type, event.Reason, event.Note)
	}
	return b.String()
}

// postMortem returns the last objects that the test created, and the controller's log. It is
// shown for any failed test, also one that failed by its own assertion.
func (e *Env) postMortem() string {
	var b strings.Builder
	b.WriteString("ctrltest: the state when the test ended\n")
	for _, at := range e.created[max(0, len(e.created)-shownObjects):] {
		if !e.described[at.String()] {
			b.WriteString(e.describe(at))
		}
	}
	if e.setup == nil {
		return b.String()
	}
	b.WriteString("--- the controller's log:\n")
	lines := strings.Split(strings.TrimSpace(e.Log()), "\n")
	if hidden := len(lines) - shownLogLines; hidden > 0 {
		fmt.Fprintf(&b, "(after %d lines, which env.Log returns)\n", hidden)
		lines = lines[hidden:]
	}
	return b.String() + strings.Join(lines, "\n")
}

// logBuffer keeps the controller's log.
type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *logBuffer) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *logBuffer) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// lastError returns the last line of that level, or "".
func (l *logBuffer) lastError() (last string) {
	for line := range strings.Lines(l.String()) {
		if fields := strings.Fields(line); len(fields) > 1 && fields[1] == "level=ERROR" {
			last = strings.TrimSpace(line)
		}
	}
	return last
}

func (l *logBuffer) logger() logr.Logger {
	const debug = slog.Level(-1) // logr's V(1)
	return logr.FromSlogHandler(slog.NewTextHandler(l, &slog.HandlerOptions{
		Level: debug,
		ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
			switch v := a.Value.Any().(type) {
			case slog.Level:
				if v == debug {
					return slog.Any(a.Key, slog.LevelDebug)
				}
			case time.Time:
				if a.Key == slog.TimeKey {
					return slog.String(a.Key, v.Format("15:04:05.000"))
				}
			}
			return a
		},
	}))
}
