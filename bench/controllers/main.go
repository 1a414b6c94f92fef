// Command controllers measures the runtime beside controller-runtime. Each side is a whole process,
// and gets an API server of its own on loopback. Run it in bench/.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
	"time"

	"github.com/ctrlgen/ctrlgen/bench/internal/report"
	"github.com/ctrlgen/ctrlgen/bench/internal/stage"
)

const (
	workers  = 8
	peerName = "controller-runtime, tuned"
	// partLimit ends a part in which something never happens.
	partLimit = 3 * time.Hour
)

type bench struct {
	objects, pods, runs      int
	etcd, profiles, baseline string
	checkout, scratch        string
	// converging are the sides that the wanted parts compare, and converged is what rounds has made of them.
	converging []side
	converged  map[string][]outcome
}

func main() {
	var b bench
	flag.IntVar(&b.objects, "objects", 2000, "how many Widgets there are; the part `scale` takes ten times as many")
	flag.IntVar(&b.pods, "pods", 5000, "how many Pods there are")
	flag.IntVar(&b.runs, "runs", 10, "how many turns each side takes")
	flag.StringVar(&b.baseline, "baseline", "", "the `folder` of another checkout, to compare with in the part baseline")
	flag.StringVar(&b.etcd, "etcd", "", "`path` of an etcd; with 3.6 the server streams lists (default the installed one)")
	flag.StringVar(&b.profiles, "profiles", "",
		"a `folder` for heap profiles, and CPU profiles of ten seconds of converging; this spoils the figures")
	only := flag.String("only", "",
		"run only the parts that match this `expression`: converge, explaining, baseline, scale, backlog, settled, split, memory, operating")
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
	if b.objects < 100 || b.pods < 1 || b.runs < 2 {
		return errors.New("-objects must be at least 100, -pods at least 1, and -runs at least 2")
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
	parts := slices.DeleteFunc(b.parts(), func(p part) bool { return !wanted.MatchString(p.name) })
	if len(parts) == 0 {
		return fmt.Errorf("no part matches %q: see -help", only)
	}
	b.converging = []side{ours()}
	for _, p := range parts {
		b.converging = append(b.converging, p.converging...)
	}
	for _, s := range b.converging { // before any is timed
		if _, err := b.binary(ctx, s); err != nil {
			return err
		}
	}
	for _, p := range parts {
		r := report.Report{Name: p.name, Peer: p.peer}
		limited, cancel := context.WithTimeout(ctx, partLimit)
		err := p.measure(limited, &r)
		cancel()
		if err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
		if err := errors.Join(r.Print(os.Stdout), r.Save(out)); err != nil {
			return err
		}
	}
	return nil
}

// A part gives one table.
type part struct {
	name, peer string
	measure    func(context.Context, *report.Report) error
	// converging are the sides that it needs in the rounds, beside ours.
	converging []side
}

func (b *bench) parts() []part {
	explains := ours().with("--debug-bind-address=127.0.0.1:0")
	explains.name += "-explaining"
	parts := []part{
		{"converge", peerName, b.converge, []side{tuned()}},
		{"explaining", "explaining off", b.beside(explains, ours()), []side{explains}},
		{"scale", "a tenth of the objects", b.scale, nil},
		{"backlog", peerName, b.backlog, nil},
		{"settled", peerName, b.settled, nil},
		{"split", "one replica for all", b.split, nil},
		{"memory", peerName, b.memory, nil},
		{"operating", peerName, b.operating, nil},
	}
	if b.baseline != "" {
		other := ours()
		other.name, other.checkout = "baseline", b.baseline
		parts = append(parts, part{"baseline", "the other checkout", b.beside(ours(), other), []side{other}})
	}
	return parts
}

// A side is one way to do the work.
type side struct {
	name string
	// dir holds the main package, and is relative to the checkout. That is empty for this one.
	checkout, dir string
	args          []string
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
	path := filepath.Join(b.scratch, s.name, "manager")
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	return path, stage.Build(ctx, filepath.Join(cmp.Or(s.checkout, b.checkout), s.dir), path)
}
