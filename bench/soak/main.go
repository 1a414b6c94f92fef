// Command soak runs two replicas of a generated manager under steady churn and a seeded series of faults,
// and fails if a guarantee breaks. Everything runs on loopback. Run it in bench/.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

type options struct {
	seed uint64
	// faults is the total, each the least of a kind, and overlap how many are under way at once.
	faults, each, overlap int
	// limit bounds the whole run, and patience each wait for the controller to settle.
	limit, patience time.Duration
	// spare is the heap, in KiB, that a replica may gain. linger is added to patience for it to shrink to that.
	spare          int
	linger         time.Duration
	kinds, mistake string
}

// streams reports whether the server has streaming lists, so that any two seeds in a row test both ways to fill a cache.
func (o options) streams() bool { return o.seed%2 == 1 }

func main() {
	var o options
	flag.Uint64Var(&o.seed, "seed", rand.Uint64N(1e9),
		"decides the faults, their order and the churn; with an odd one the server streams lists (default random)")
	runs := flag.Uint64("runs", 1, "how many soaks run side by side, each with the next seed and its own server")
	flag.IntVar(&o.faults, "faults", 2000, "how many faults to inject in each run")
	flag.IntVar(&o.each, "each", 12, "the least number of each kind; a quarter of it for a kind that runs alone")
	flag.IntVar(&o.overlap, "overlap", 3, "how many faults are under way at once")
	flag.StringVar(&o.kinds, "kinds", "", fmt.Sprintf("the kinds of faults, with commas, among %q (default all)", kindNames()))
	flag.DurationVar(&o.limit, "limit", 30*time.Minute, "fail if the soak takes longer")
	flag.DurationVar(&o.patience, "patience", 90*time.Second, "fail if the controller takes longer to settle")
	flag.IntVar(&o.spare, "spare", 512, "the `KiB` of heap that a replica may gain")
	flag.DurationVar(&o.linger, "linger", 7*time.Minute,
		"how much longer a replica may take to shrink at the end: a leader remembers events for 6 minutes")
	flag.StringVar(&o.mistake, "break", "",
		fmt.Sprintf("break something on purpose, to see the soak fail: one of %q", mistakes()))
	flag.Parse()
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := runAll(ctx, o, *runs)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

// runAll ends every run when one fails.
func runAll(ctx context.Context, o options, runs uint64) error {
	if runs == 0 {
		return errors.New("-runs must be at least 1")
	}
	group, ctx := errgroup.WithContext(ctx)
	for i := range runs {
		own := o
		own.seed += i
		group.Go(func() error {
			if err := run(ctx, own, os.Stdout); err != nil {
				return fmt.Errorf("FAILED with -seed %d: %w", own.seed, err)
			}
			return nil
		})
	}
	return group.Wait()
}

// mistakes are the values of -break. The first turns leader election off, and the reconciler makes the others.
func mistakes() []string { return []string{"lease", "record", "goroutines", "heap"} }

func run(ctx context.Context, o options, out io.Writer) error {
	switch {
	case o.mistake != "" && !slices.Contains(mistakes(), o.mistake):
		return fmt.Errorf("-break is %q, and must be one of %q", o.mistake, mistakes())
	case o.overlap < 1:
		return errors.New("-overlap must be at least 1")
	}
	chosen, err := chooseKinds(o.kinds)
	if err != nil {
		return err
	}
	plan, err := newPlan(o.seed, chosen, o.faults, o.each)
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "seed %d\n", o.seed)
	ctx, cancel := context.WithTimeoutCause(ctx, o.limit, fmt.Errorf("the limit of %v has passed", o.limit))
	defer cancel()
	dir, err := os.MkdirTemp("", "ctrlgen-soak-")
	if err != nil {
		return err
	}
	w := &world{options: o, plan: plan, dir: dir, out: out, counts: map[string]int{}, began: time.Now()}
	ctx, w.fail = context.WithCancelCause(ctx)
	err = w.start(ctx)
	if err == nil {
		err = w.soak(ctx)
	}
	// What cancelled the run explains whatever failed after it.
	if cause := context.Cause(ctx); cause != nil {
		err = cause
	}
	if err != nil && w.orders != nil {
		err = errors.Join(err, w.saveState(ctx))
	}
	err = errors.Join(err, w.stop())
	w.printCounts()
	if err != nil {
		return fmt.Errorf("%w\nthe replicas' logs, the store and the last state are in %s", err, dir)
	}
	fmt.Fprintf(out, "PASSED with -seed %d in %v\n", o.seed, time.Since(w.began).Round(time.Second))
	return os.RemoveAll(dir)
}
