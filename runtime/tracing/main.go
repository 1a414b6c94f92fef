package tracing

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"slices"
	"time"

	"go.opentelemetry.io/otel"
	"k8s.io/klog/v2"

	"github.com/ctrlgen/ctrlgen/runtime/manager"
)

// flushTimeout is how long an ending manager waits for the collector.
const flushTimeout = 3 * time.Second

// Main is [manager.Main] with tracing, configured as for [NewProvider]. It makes its provider OpenTelemetry's global
// one, logs failed exports, and sends the last spans before it returns.
func Main(flags *flag.FlagSet, o manager.Options, setup func(*manager.Manager) error) int {
	otel.SetErrorHandler(otel.ErrorHandlerFunc(logFailure))
	provider, err := NewProvider(context.Background(), cmp.Or(o.Name, "manager"))
	if err != nil {
		// The manager reports it in the format of its log, and --help still works.
		return manager.Main(flags, o, func(*manager.Manager) error { return fmt.Errorf("tracing: %w", err) })
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
		defer cancel()
		if err := provider.Shutdown(ctx); err != nil {
			logFailure(err)
		}
	}()
	otel.SetTracerProvider(provider)
	o.Observers = slices.Insert(slices.Clone(o.Observers), 0, Observer(provider))
	return manager.Main(flags, o, setup)
}

func logFailure(err error) { klog.Background().Error(err, "Tracing failed") }
