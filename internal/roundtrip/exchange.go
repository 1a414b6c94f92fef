package roundtrip

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/ctrlgen/ctrlgen/runtime/controlplane"
)

// Pair is two valid objects of a kind. The second is written over the first.
type Pair struct {
	Kind          Kind
	First, Second map[string]any
	// FromYAML is true if the kind's Go type was made from its CRD, and so must keep all of an object.
	FromYAML bool
}

//go:embed exchange.go.txt
var exchange string

// What the program in exchange.go.txt reads and writes.
type (
	exchangeInput struct {
		Kubeconfig string
		Scripts    []script
	}
	script struct {
		Name, Namespace   string
		StatusSubresource bool
		First, Second     map[string]any
	}
	transcript struct {
		// Sent is the two objects as their Go type encodes them.
		Sent  []map[string]any
		Steps []step
		Error string
	}
	step struct {
		Name string
		// Want is nil where only the server knows the right result.
		Want    map[string]any
		Results map[string]result
	}
	result struct {
		Object map[string]any
		Error  string
	}
)

// Outcome is what came of an [Exchange].
type Outcome struct {
	// Faults has a line for each result that is not what was sent, or on which the server and the fake differ.
	Faults []string
	// Steps counts how often each step was taken, by its name. A merge that the schema refuses does not count.
	Steps map[string]int
}

// Exchange builds a program in a module from NewModule that holds generated code, and starts an API server with the CRDs
// in some files and folders. The program writes each pair with the generated client, by every verb, to the server and to
// the fake clientset.
func Exchange(ctx context.Context, dir string, crds []string, pairs []Pair) (outcome *Outcome, err error) {
	var building errgroup.Group
	building.Go(func() error { return build(ctx, dir, "exchange", exchange) })
	server, err := controlplane.Start(ctx, controlplane.Options{CRDs: crds})
	buildErr := building.Wait()
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, server.Stop()) }()
	if buildErr != nil {
		return nil, buildErr
	}

	input := exchangeInput{Kubeconfig: server.Kubeconfig()}
	for i, p := range pairs {
		s := script{
			Name:              fmt.Sprint("pair", i),
			StatusSubresource: p.Kind.StatusSubresource,
			First:             p.Kind.named(p.First),
			Second:            p.Kind.named(p.Second),
		}
		if p.Kind.Namespaced {
			s.Namespace = "default"
		}
		input.Scripts = append(input.Scripts, s)
	}
	var transcripts []transcript
	if err := run(ctx, dir, "exchange", input, &transcripts); err != nil {
		return nil, err
	}
	if len(transcripts) != len(pairs) {
		return nil, fmt.Errorf("the program answered %d of %d pairs", len(transcripts), len(pairs))
	}
	outcome = &Outcome{Steps: map[string]int{}}
	for i, p := range pairs {
		for _, s := range transcripts[i].Steps {
			outcome.Steps[s.Name]++
		}
		for _, fault := range p.faults(ctx, transcripts[i]) {
			outcome.Faults = append(outcome.Faults, fmt.Sprintf("%s %s, pair %d: %s", p.Kind.APIVersion, p.Kind.Kind, i, fault))
		}
	}
	return outcome, nil
}

// faults stops at the first step that has any, for the later ones start from its result.
func (p Pair) faults(ctx context.Context, t transcript) []string {
	if t.Error != "" {
		return []string{t.Error}
	}
	for i, drawn := range []map[string]any{p.First, p.Second} {
		if err := p.Kind.Refusal(ctx, t.Sent[i]); err != nil {
			return []string{err.Error()}
		}
		changes := Case{Object: drawn, schema: p.Kind.Schema}.Changes(t.Sent[i])
		if p.FromYAML && len(changes) > 0 {
			return prefixed("decoded and encoded: ", changes)
		}
	}
	for _, s := range t.Steps {
		if faults := s.faults(p.Kind); len(faults) > 0 {
			return faults
		}
	}
	return nil
}

func (s step) faults(kind Kind) []string {
	var faults []string
	for _, who := range slices.Sorted(maps.Keys(s.Results)) {
		switch got := s.Results[who]; {
		case got.Error != "":
			faults = append(faults, fmt.Sprintf("%s: %s fails: %.600s", s.Name, who, got.Error))
		case s.Want != nil:
			faults = append(faults, prefixed(s.Name+": "+who+" differs from what was sent: ", differences(s.Want, got.Object))...)
		}
	}
	if len(faults) > 0 || s.Want != nil {
		return faults
	}
	// A merge can remove a field that has a default, and the fake does not default.
	found := differencesButDefaults(kind.Schema, s.Results["the server"].Object, s.Results["the fake"].Object)
	return prefixed(s.Name+": the fake differs from the server: ", found)
}

func prefixed(prefix string, lines []string) []string {
	for i := range lines {
		lines[i] = prefix + lines[i]
	}
	return lines
}
