// Command controllers measures the runtime beside controller-runtime. Each side is a whole process,
// and gets an API server of its own on loopback. Run it in bench/.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"syscall"
	"time"

	"github.com/ctrlgen/ctrlgen/bench/internal/report"
	"github.com/ctrlgen/ctrlgen/bench/internal/stage"
)

const (
	workers  = 8
	peerName = "controller-runtime, tuned"
	// partLimit ends a part in which something never happens.
	partLimit = 30 * time.Minute
)

type bench struct {
	objects, pods, runs int
	etcd, profiles      string
	checkout, scratch   string
	// converged keeps ctrlgen's runs at the base size, for the part that scales it up.
	converged []outcome
}

func main() {
	var b bench
	flag.IntVar(&b.objects, "objects", 2000, "how many Widgets there are; the part `scale` takes ten times as many")
	flag.IntVar(&b.pods, "pods", 5000, "how many Pods there are")
	flag.IntVar(&b.runs, "runs", 3, "how often each side converges; the median counts")
	flag.StringVar(&b.etcd, "etcd", "", "`path` of an etcd; with 3.6 the server streams lists (default the installed one)")
	flag.StringVar(&b.profiles, "profiles", "",
		"a `folder` for heap profiles, and CPU profiles of ten seconds of converging; this spoils the figures")
	only := flag.String("only", "",
		"run only the parts that match this `expression`: converge, scale, backlog, memory, operating, explaining")
	out := flag.String("out", "results", "the `folder` for the figures")
	flag.Parse()
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := b.run(ctx, *only, *out)
	if stop(); err != nil {
		log.Fatal(err)
	}
}

func (b *bench) run(ctx context.Context, only, out string) error {
	wanted, err := regexp.Compile(only)
	if err != nil {
		return err
	}
	if b.objects < 100 || b.pods < 1 || b.runs < 1 {
		return errors.New("-objects must be at least 100, and -pods and -runs at least 1")
	}
	b.checkout, err = stage.Checkout(ctx)
	if err != nil {
		return err
	}
	b.scratch, err = os.MkdirTemp("", "ctrlgen-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(b.scratch)
	ran := false
	for _, part := range []struct {
		name, peer string
		measure    func(context.Context, *report.Report) error
	}{
		{"converge", peerName, b.converge},
		{"scale", "a tenth of the objects", b.scale},
		{"backlog", peerName, b.backlog},
		{"memory", peerName, b.memory},
		{"operating", peerName, b.operating},
		{"explaining", "explaining off", b.explaining},
	} {
		if !wanted.MatchString(part.name) {
			continue
		}
		ran = true
		r := report.Report{Name: part.name, Peer: part.peer}
		limited, cancel := context.WithTimeout(ctx, partLimit)
		err := part.measure(limited, &r)
		if cancel(); err != nil {
			return fmt.Errorf("%s: %w", part.name, err)
		}
		if err := errors.Join(r.Print(os.Stdout), r.Save(out)); err != nil {
			return err
		}
	}
	if !ran {
		return fmt.Errorf("no part matches %q: see -help", only)
	}
	return nil
}

// A side is one way to do the work.
type side struct {
	name string
	// dir holds the main package, and is relative to the checkout.
	dir  string
	args []string
}

func ours() side     { return side{name: "ctrlgen", dir: "bench/shop/cmd/manager"} }
func tuned() side    { return side{name: "peer-tuned", dir: "bench/peer", args: []string{"--tuned"}} }
func defaults() side { return side{name: "peer-defaults", dir: "bench/peer"} }

func (s side) with(args ...string) side {
	s.args = append(args, s.args...)
	return s
}

// binary builds a side's manager, once.
func (b *bench) binary(ctx context.Context, s side) (string, error) {
	path := filepath.Join(b.scratch, s.dir, "manager")
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	return path, stage.Build(ctx, filepath.Join(b.checkout, s.dir), path)
}
