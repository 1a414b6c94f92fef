package manager

import (
	"errors"
	"io"
	"log/slog"
	"strconv"
	"strings"

	"k8s.io/klog/v2"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
)

// logLevel is the value of --log-level. logr's verbosity n is slog's level -n.
type logLevel slog.Level

func (l *logLevel) Set(s string) error {
	switch strings.ToLower(s) {
	case "error":
		*l = logLevel(slog.LevelError)
	case "info":
		*l = logLevel(slog.LevelInfo)
	case "debug":
		*l = -1
	default:
		verbosity, err := strconv.ParseUint(s, 10, 7)
		if err != nil {
			return errors.New("must be error, info, debug or a verbosity such as 4")
		}
		*l = -logLevel(verbosity)
	}
	return nil
}

func (l *logLevel) String() string { return strings.ToLower(slog.Level(*l).String()) }

// applyToKlog sets klog's own verbosity, by which client-go decides whether to log requests at all.
func (l *logLevel) applyToKlog() {
	if *l < 0 {
		_ = new(klog.Level).Set(strconv.Itoa(int(-*l))) // It takes any number.
	}
}

// logFormat is the value of --log-format.
type logFormat string

func (f *logFormat) Set(s string) error {
	if s != "text" && s != "json" {
		return errors.New("must be text or json")
	}
	*f = logFormat(s)
	return nil
}

func (f *logFormat) String() string { return string(*f) }

func newLogHandler(out io.Writer, format logFormat, level logLevel) slog.Handler {
	o := &slog.HandlerOptions{Level: slog.Level(level), ReplaceAttr: readable}
	if format == "json" {
		return slog.NewJSONHandler(out, o)
	}
	return slog.NewTextHandler(out, o)
}

// readable makes a value the same, and searchable, in both formats.
func readable(_ []string, a slog.Attr) slog.Attr {
	switch a.Value.Kind() {
	case slog.KindDuration:
		return slog.String(a.Key, a.Value.Duration().String())
	case slog.KindAny:
		switch v := a.Value.Any().(type) {
		case slog.Level:
			if v < slog.LevelInfo { // slog would call verbosity 1 "DEBUG+3".
				return slog.Any(a.Key, slog.LevelDebug)
			}
		case ctrl.Key:
			return slog.String(a.Key, strings.TrimPrefix(v.String(), "/"))
		case ctrl.Result:
			return slog.String(a.Key, v.String())
		}
	}
	return a
}
