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
)

type options struct {
	seed uint64
	// faults is the total, and each the least of any kind.
	faults, each int
	// limit bounds the whole run, and patience each wait for the controller to settle.
	limit, patience time.Duration
	etcd, mistake   string
}

func main() {
	o := options{patience: 90 * time.Second}
	flag.Uint64Var(&o.seed, "seed", rand.Uint64N(1e9), "decides the faults, their order and the churn (default random)")
	flag.IntVar(&o.faults, "faults", 2000, "how many faults to inject")
	flag.IntVar(&o.each, "each", 24, "the least number of each kind")
	flag.DurationVar(&o.limit, "limit", 30*time.Minute, "fail if the soak takes longer")
	flag.StringVar(&o.etcd, "etcd", "", "`path` of an etcd; with 3.6 the server streams lists (default the installed one)")
	flag.StringVar(&o.mistake, "break", "",
		fmt.Sprintf("break something on purpose, to see the soak fail: one of %q", mistakes()))
	flag.Parse()
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, o, os.Stdout)
	if stop(); err != nil {
		log.Fatalf("FAILED with -seed %d: %v", o.seed, err)
	}
}

// mistakes are the values of -break. The first turns leader election off, and the reconciler makes the others.
func mistakes() []string { return []string{"lease", "record", "goroutines", "heap"} }

func run(ctx context.Context, o options, out io.Writer) error {
	switch {
	case o.mistake != "" && !slices.Contains(mistakes(), o.mistake):
		return fmt.Errorf("-break is %q, and must be one of %q", o.mistake, mistakes())
	case o.each < 0 || o.faults < o.each*len(kinds()):
		return fmt.Errorf("%d faults cannot hold %d of each of %d kinds: raise -faults or lower -each",
			o.faults, o.each, len(kinds()))
	}
	fmt.Fprintf(out, "seed %d\n", o.seed)
	ctx, cancel := context.WithTimeoutCause(ctx, o.limit, fmt.Errorf("the limit of %v has passed", o.limit))
	defer cancel()
	dir, err := os.MkdirTemp("", "ctrlgen-soak-")
	if err != nil {
		return err
	}
	w := &world{options: o, dir: dir, out: out, counts: map[string]int{}, began: time.Now()}
	ctx, w.fail = context.WithCancelCause(ctx)
	err = w.start(ctx)
	if err == nil {
		err = w.soak(ctx)
	}
	// What cancelled the run explains whatever failed after it.
	if cause := context.Cause(ctx); cause != nil {
		err = cause
	}
	err = errors.Join(err, w.stop())
	w.printCounts()
	if err != nil {
		return fmt.Errorf("%w\nthe replicas' logs and the store are in %s", err, dir)
	}
	fmt.Fprintf(out, "PASSED with -seed %d in %v\n", o.seed, time.Since(w.began).Round(time.Second))
	return os.RemoveAll(dir)
}
