// Command webhook measures an admission call beside controller-runtime's. Each side is a process of its own that serves
// the same two functions over TLS. Run it in bench/.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"

	"github.com/ctrlgen/ctrlgen/bench/internal/report"
)

func main() {
	pairs := flag.Int("pairs", 100, "how often the two sides take turns")
	calls := flag.Int("calls", 200, "the calls of one turn")
	out := flag.String("out", "results", "the folder for the figures")
	serve := flag.String("serve", "", "be the server of one `side`, as the command has its children do")
	flag.Parse()
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	var err error
	if *serve != "" {
		err = runServer(ctx, *serve, flag.Arg(0), flag.Arg(1))
	} else {
		err = run(ctx, *pairs, *calls, *out)
	}
	if stop(); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, pairs, calls int, out string) error {
	certDir, trust, err := writeCertificate()
	if err != nil {
		return err
	}
	defer os.RemoveAll(certDir)
	ours, oursErr := start(ctx, ourSide, certDir, trust)
	defer ours.stop()
	peer, peerErr := start(ctx, peerSide, certDir, trust)
	defer peer.stop()
	if err := errors.Join(oursErr, peerErr); err != nil {
		return err
	}

	r := report.Report{Name: "webhook", Peer: "controller-runtime"}
	for _, w := range works() {
		turns, err := report.TakeTurns(pairs, func(i int) (turn, error) {
			side := [2]*server{ours, peer}[i]
			t, err := side.measure(w, calls)
			if err != nil {
				return t, fmt.Errorf("%s, %s: %w", side.name, w.name, err)
			}
			return t, nil
		})
		if err != nil {
			return err
		}
		r.Add(compare(w.name+", latency", turns, func(t turn) float64 { return t.latency }))
		r.Add(compare(w.name+", CPU", turns, func(t turn) float64 { return t.cpu }))
	}
	return errors.Join(r.Print(os.Stdout), r.Save(out))
}

func compare(work string, turns [2][]turn, figure func(turn) float64) report.Figure {
	var ours, peer []float64
	for i := range turns[0] {
		ours, peer = append(ours, figure(turns[0][i])), append(peer, figure(turns[1][i]))
	}
	return report.Paired(work, "µs", ours, peer).AtMost(1)
}
