package gomod

import (
	"context"
	"slices"
	"sync"
)

// Probe knows which imports the module can build as it is on disk.
type Probe struct {
	module *Module
	flags  []string
	// sound returns the packages known to resolve along with all that they import.
	sound func() map[string]bool
}

// Probe starts to look up, in the background, the imports that generated code is expected to have.
func (m *Module) Probe(ctx context.Context, expected []string) *Probe {
	p := &Probe{module: m, flags: m.BuildFlags()}
	p.sound = sync.OnceValue(func() map[string]bool { return p.resolve(ctx, expected) })
	go p.sound()
	return p
}

// Wait returns when the background look-up has ended.
func (p *Probe) Wait() { p.sound() }

// resolves reports whether the imports, and all that they import, are provided by go.mod, go.sum and the vendor folder.
func (p *Probe) resolves(ctx context.Context, imports []string) bool {
	sound := p.sound()
	rest := slices.DeleteFunc(slices.Clone(imports), func(path string) bool { return sound[path] })
	return len(rest) == 0 || len(p.resolve(ctx, rest)) > 0
}

func (p *Probe) resolve(ctx context.Context, imports []string) map[string]bool {
	if len(imports) == 0 {
		return nil
	}
	sound, _ := p.module.resolve(ctx, nil, p.flags, imports, nil) // Provide meets the error again, and reports it
	return sound
}
