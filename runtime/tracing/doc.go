// Package tracing gives each reconcile an OpenTelemetry span, with a span below it for each of its requests to the API
// server. A manager that does not import it links no OpenTelemetry.
//
// Call [Main] in the place of manager.Main. A program that makes its manager by itself adds [Observer] to the manager's
// options, with a provider of its own or that of [NewProvider].
//
// Spans hold names and reasons. They hold no value of a field, no selector, no message and no text of an error.
package tracing
