package generator_test

import (
	"context"
	"errors"
	"io"
	"testing"

	"github.com/ctrlgen/ctrlgen/generator"
)

func TestCancellingEndsARunThatWaitsForStandardInput(t *testing.T) {
	stdin, typed := io.Pipe()
	defer typed.Close()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		defer cancel()
		_, _ = io.WriteString(typed, "kind:") // returns once the run is reading
	}()
	_, err := generator.Generate(ctx, generator.Options{Dir: newModule(t, "widget"), Inputs: []string{"-"}, Stdin: stdin})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want a cancellation", err)
	}
}
