package tracing

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/ctrlgen/ctrlgen/runtime/controller"
	"github.com/ctrlgen/ctrlgen/runtime/internal/guard"
)

// cutOff is a processor whose collector never answers.
type cutOff struct{ sdktrace.SpanProcessor }

func (cutOff) Shutdown(ctx context.Context) error {
	<-ctx.Done()
	return nil
}

func TestAFailedManagerHardlyWaitsForTheCollector(t *testing.T) {
	for exitCode, want := range map[int]time.Duration{0: 3 * time.Second, 1: 500 * time.Millisecond} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			flush(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(cutOff{})), exitCode)
			if got := time.Since(start); got != want {
				t.Errorf("exit code %d: it waits for %v, want %v", exitCode, got, want)
			}
		})
	}
}

type panicking struct{}

func (panicking) RoundTrip(*http.Request) (*http.Response, error) { panic("hunter2") }

func TestASpanHasNoTextOfAPanic(t *testing.T) {
	spans := tracetest.NewSpanRecorder()
	observer := Observer(sdktrace.NewTracerProvider(sdktrace.WithSampler(sdktrace.AlwaysSample()), sdktrace.WithSpanProcessor(spans)))
	ctx, _ := observer.Pass(t.Context(), controller.Pass{})
	request := httptest.NewRequestWithContext(ctx, http.MethodGet, "/api/v1/pods", nil)
	value, _ := guard.Call(func() {
		_, _ = observer.Transport(panicking{}).RoundTrip(request) //nolint:bodyclose // There is no reply.
	})
	if value != "hunter2" || len(spans.Ended()) != 1 {
		t.Fatalf("the panic is %v, and %d spans have ended", value, len(spans.Ended()))
	}
	if events := spans.Ended()[0].Events(); len(events) > 0 {
		t.Errorf("the span has %v", events)
	}
}
