package tracing

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"strings"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
)

// NewProvider returns a provider that exports by OTLP, as OpenTelemetry's standard variables say:
// OTEL_EXPORTER_OTLP_ENDPOINT, OTEL_EXPORTER_OTLP_PROTOCOL, OTEL_TRACES_SAMPLER and the others. service is the default
// of OTEL_SERVICE_NAME. It waits for no collector. Call its Shutdown to send the last spans.
//
// A wrong exporter, protocol or endpoint is an error. Other wrong settings go to OpenTelemetry's error handler or logger.
func NewProvider(ctx context.Context, service string) (*sdktrace.TracerProvider, error) {
	name := setting("OTEL_TRACES_EXPORTER")
	if setting("OTEL_SDK_DISABLED") == "true" || name == "none" {
		return sdktrace.NewTracerProvider(sdktrace.WithSampler(sdktrace.NeverSample())), nil
	}
	if name != "" && name != "otlp" {
		return nil, fmt.Errorf("OTEL_TRACES_EXPORTER is %q: must be otlp or none", name)
	}
	process, err := resource.New(ctx,
		resource.WithAttributes(attribute.String("service.name", service)), resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil { // The resource has the attributes that could be read.
		otel.Handle(fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES must be such as a=b,c=d: %w", err))
	}
	exporter, err := newExporter(ctx)
	if err != nil {
		return nil, err
	}
	return sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter), sdktrace.WithResource(process)), nil
}

func newExporter(ctx context.Context) (sdktrace.SpanExporter, error) {
	if err := checkEndpoint(exporterVariable("ENDPOINT")); err != nil {
		return nil, err
	}
	variable := exporterVariable("PROTOCOL")
	switch protocol := cmp.Or(setting(variable), "http/protobuf"); protocol {
	case "http/protobuf":
		return otlptracehttp.New(ctx)
	case "grpc":
		return otlptracegrpc.New(ctx)
	default:
		return nil, fmt.Errorf("%s is %q: must be http/protobuf or grpc", variable, protocol)
	}
}

// checkEndpoint refuses what the exporters would ignore, or take for a URL with no host. Its error leaves out the
// value, which may have a password.
func checkEndpoint(variable string) error {
	value := setting(variable)
	if value == "" {
		return nil
	}
	endpoint, err := url.Parse(value)
	if err != nil || endpoint.Host == "" && endpoint.Scheme != "unix" {
		return fmt.Errorf("%s must be a URL such as http://collector:4318", variable)
	}
	return nil
}

// exporterVariable returns the name of the variable that decides an option: that for traces, or that for all signals.
func exporterVariable(option string) string {
	if name := "OTEL_EXPORTER_OTLP_TRACES_" + option; setting(name) != "" {
		return name
	}
	return "OTEL_EXPORTER_OTLP_" + option
}

// setting reads a variable, in lower case.
func setting(name string) string { return strings.ToLower(strings.TrimSpace(os.Getenv(name))) }
