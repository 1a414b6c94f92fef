package tracing

import (
	"context"
	"net/http"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	ctrl "github.com/ctrlgen/ctrlgen/runtime"
	"github.com/ctrlgen/ctrlgen/runtime/controller"
	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

// scope is the instrumentation scope of the spans.
const scope = "github.com/ctrlgen/ctrlgen/runtime/tracing"

// Observer returns one that makes the spans with provider. The reconciler's context has the span of its reconcile.
func Observer(provider trace.TracerProvider) controller.Observer {
	t := &tracer{provider.Tracer(scope)}
	return t.observer()
}

// A tracer makes the spans. Its Tracer may be set after observer has been called, until the first span begins.
type tracer struct{ trace.Tracer }

func (t *tracer) observer() controller.Observer {
	return controller.Observer{
		Pass:      t.reconcile,
		Transport: func(next http.RoundTripper) http.RoundTripper { return transport{t, next} },
	}
}

func (t *tracer) reconcile(ctx context.Context, p controller.Pass) (context.Context, func(controller.Outcome)) {
	causes := make([]string, len(p.Causes))
	for i, cause := range p.Causes {
		causes[i] = cause.String()
	}
	// A span around the manager's Run would otherwise make all reconciles one endless trace.
	ctx, span := t.Start(ctx, "reconcile "+p.Controller, trace.WithNewRoot(), trace.WithAttributes(
		attribute.String("ctrlgen.controller", p.Controller),
		attribute.String("ctrlgen.reconcile.id", p.ID),
		attribute.StringSlice("ctrlgen.reconcile.causes", causes),
	), trace.WithAttributes(attributesOf(p.Key)...))
	return ctx, func(outcome controller.Outcome) {
		result, reason := outcome.Summary()
		span.SetAttributes(attribute.String("ctrlgen.reconcile.result", result))
		if reason != "" {
			span.SetAttributes(attribute.String("ctrlgen.reconcile.reason", reason))
		}
		if result == "failed" || result == "stalled" {
			span.SetStatus(codes.Error, reason)
		}
		span.End()
	}
}

func attributesOf(key ctrl.Key) (attributes []attribute.KeyValue) {
	if key.Namespace != "" {
		attributes = append(attributes, attribute.String("ctrlgen.object.namespace", key.Namespace))
	}
	if key.Name != "" {
		attributes = append(attributes, attribute.String("ctrlgen.object.name", key.Name))
	}
	return attributes
}

// transport traces the requests that are made within a span. OpenTelemetry's own would
// record the URL with its selectors, and the text of an error.
type transport struct {
	tracer *tracer
	next   http.RoundTripper
}

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) {
	if !trace.SpanFromContext(r.Context()).IsRecording() {
		return t.next.RoundTrip(r)
	}
	call := kube.CallOf(r)
	resource := strings.TrimSuffix(call.Resource+"."+call.Group, ".")
	name := strings.TrimSpace(call.Verb + " " + strings.TrimSuffix(resource+"/"+call.Subresource, "/"))
	ctx, span := t.tracer.Start(r.Context(), name, trace.WithSpanKind(trace.SpanKindClient), trace.WithAttributes(
		attribute.String("http.request.method", r.Method),
		attribute.String("server.address", r.URL.Hostname()),
	), trace.WithAttributes(attributesOf(call.Key)...))
	defer func() { span.End() }() // Deferred by itself, End would record the text of a panic.
	if call.DryRun {
		span.SetAttributes(attribute.Bool("ctrlgen.request.dry_run", true))
	}

	r = r.Clone(ctx)
	propagation.TraceContext{}.Inject(ctx, propagation.HeaderCarrier(r.Header))
	reply, err := t.next.RoundTrip(r)
	if err != nil {
		span.SetStatus(codes.Error, kube.NoReply)
		return reply, err
	}
	span.SetAttributes(attribute.Int("http.response.status_code", reply.StatusCode))
	if reply.StatusCode >= http.StatusBadRequest {
		span.SetStatus(codes.Error, kube.StatusName(reply.StatusCode))
	}
	return reply, nil
}

// WrappedRoundTripper lets client-go reach the connections underneath.
func (t transport) WrappedRoundTripper() http.RoundTripper { return t.next }
