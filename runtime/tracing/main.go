package tracing

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/propagation"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"k8s.io/klog/v2"

	"github.com/ctrlgen/ctrlgen/runtime/internal/defaults"
	"github.com/ctrlgen/ctrlgen/runtime/manager"
)

// How long an ending manager waits for the collector. One that has failed may have lost its lease with a reconcile
// still running, and must be gone before another replica leads.
const (
	flushTimeout       = 3 * time.Second
	failedFlushTimeout = 500 * time.Millisecond
)

// Main is [manager.Main] with tracing, configured as for [NewProvider]. Before it calls setup, it makes its provider
// OpenTelemetry's global one, and sets the W3C propagators unless the program has set others. It logs OpenTelemetry's
// failures, and sends the last spans before it returns.
func Main(flags *flag.FlagSet, o manager.Options, setup func(*manager.Manager) error) int {
	var t tracer
	var toFlush atomic.Pointer[sdktrace.TracerProvider] // A second signal leaves the setup running.
	o.Observers = slices.Insert(slices.Clone(o.Observers), 0, t.observer())
	code := manager.Main(flags, o, func(m *manager.Manager) error {
		// No earlier, so that a wrong setting is reported in the format of the log, and not for --help.
		otel.SetLogger(m.Logger().WithName("opentelemetry"))
		otel.SetErrorHandler(otel.ErrorHandlerFunc(logFailure))
		provider, err := NewProvider(context.Background(), cmp.Or(o.Name, defaults.Name()))
		if err != nil {
			return fmt.Errorf("tracing: %w", err)
		}
		toFlush.Store(provider)
		t.Tracer = provider.Tracer(scope)
		otel.SetTracerProvider(provider)
		if len(otel.GetTextMapPropagator().Fields()) == 0 {
			otel.SetTextMapPropagator(propagation.NewCompositeTextMapPropagator(propagation.TraceContext{}, propagation.Baggage{}))
		}
		return setup(m)
	})
	if provider := toFlush.Load(); provider != nil {
		flush(provider, code)
	}
	return code
}

func flush(provider *sdktrace.TracerProvider, exitCode int) {
	timeout := flushTimeout
	if exitCode != 0 {
		timeout = failedFlushTimeout
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	if err := provider.Shutdown(ctx); err != nil {
		logFailure(err)
	}
}

func logFailure(err error) { klog.Background().Error(err, "Tracing failed") }
