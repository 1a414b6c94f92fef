package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/ctrlgen/ctrlgen/bench/internal/replica"
)

// spareGoroutines is what a replica may gain and still be flat, for connections come and go.
const spareGoroutines = 4

// footprint is the size of one process while no order exists.
type footprint struct {
	replica.Footprint
	process *process
}

// footprints takes the least of a few samples.
func (w *world) footprints(ctx context.Context) ([]footprint, error) {
	all := make([]footprint, len(w.pods))
	for i, p := range w.pods {
		ready := func() bool {
			all[i].process = p.ready()
			return all[i].process != nil
		}
		if !until(ctx, ready) {
			return nil, context.Cause(ctx)
		}
		// A cache that pauses after a fault has fewer goroutines.
		if err := w.eventually(ctx, p.watching); err != nil {
			return nil, err
		}
		for sample := range 3 {
			sleep(ctx, 300*time.Millisecond)
			f, err := all[i].process.Footprint(ctx)
			if err != nil {
				return nil, err
			}
			if sample == 0 {
				all[i].Footprint = f
			}
			all[i].HeapBytes, all[i].Goroutines = min(all[i].HeapBytes, f.HeapBytes), min(all[i].Goroutines, f.Goroutines)
		}
	}
	return all, nil
}

func (w *world) checkFlat(ctx context.Context, before []footprint) error {
	var after []footprint
	err := within(ctx, w.patience+w.linger, func() (err error) {
		after, err = w.footprints(ctx)
		if err != nil {
			return err
		}
		for i, p := range w.pods {
			if growth := w.grown(before[i], after[i]); growth != nil {
				err = errors.Join(err, fmt.Errorf("replica %s: %w", p.name, growth))
			}
		}
		return err
	})
	for i, f := range after {
		name := w.pods[i].name
		w.say("replica %s: %.0f goroutines, then %.0f; %.0f kB of heap, then %.0f",
			name, before[i].Goroutines, f.Goroutines, before[i].HeapBytes/1e3, f.HeapBytes/1e3)
		if err != nil {
			err = errors.Join(err, f.saveProfiles(ctx, filepath.Join(w.dir, name)))
		}
	}
	return err
}

func (w *world) grown(before, after footprint) error {
	switch {
	case before.process != after.process:
		return errors.New("it was restarted, so there is nothing to compare")
	case after.Goroutines > before.Goroutines+spareGoroutines:
		return fmt.Errorf("its goroutines grew from %.0f to %.0f", before.Goroutines, after.Goroutines)
	case after.HeapBytes > before.HeapBytes+float64(w.spare<<10):
		return fmt.Errorf("its heap grew from %.0f to %.0f bytes", before.HeapBytes, after.HeapBytes)
	}
	return nil
}

func (f footprint) saveProfiles(ctx context.Context, prefix string) error {
	for _, name := range []string{"heap", "goroutine"} {
		profile, err := f.process.Profile(ctx, name)
		if err != nil {
			return err
		}
		if err := os.WriteFile(prefix+"."+name+".prof", profile, 0o666); err != nil {
			return err
		}
	}
	return nil
}
