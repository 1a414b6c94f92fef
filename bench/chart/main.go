// Command chart puts the benchmarks' saved figures into docs/performance.md, and draws its chart. Run it in bench/.
// A part that has no saved figures keeps its table.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"slices"

	"github.com/ctrlgen/ctrlgen/bench/internal/report"
)

func main() {
	results := flag.String("results", "results", "the `folder` of the figures")
	docs := flag.String("docs", filepath.Join("..", "docs"), "the `folder` of performance.md")
	flag.Parse()
	log.SetFlags(0)
	if err := run(*results, *docs); err != nil {
		log.Fatal(err)
	}
}

func run(results, docs string) error {
	name := filepath.Join(docs, "performance.md")
	content, err := os.ReadFile(name)
	if err != nil {
		return err
	}
	p := page(content)
	if err := publish(&p, results); err != nil {
		return err
	}
	svg, err := draw(p, []panel{
		{"The generator, against upstream's tools", []string{"generator"}},
		{"The runtime, against controller-runtime, tuned", []string{"converge", "settled", "memory", "build"}},
		{"Webhooks, against controller-runtime", []string{"webhook"}},
	})
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(docs, "performance.svg"), svg, 0o666); err != nil {
		return err
	}
	return os.WriteFile(name, []byte(p), 0o666)
}

// publish fills in the tables. It fails if the page would then hold the figures of two machines.
func publish(p *page, results string) error {
	_, earlierMachine, _, err := p.split("machine")
	if err != nil {
		return err
	}
	parts := []string{
		"generator", "release", "growth", "build", "test", "dev",
		"converge", "explaining", "scale", "backlog", "settled", "split", "memory", "operating", "webhook",
	}
	var machines []string
	for _, name := range parts {
		r, err := report.Load(results, name)
		if errors.Is(err, fs.ErrNotExist) {
			machines = append(machines, earlierMachine)
			continue
		}
		if err != nil {
			return err
		}
		log.Printf("the table %s comes from %s", name, results)
		machines = append(machines, "Measured on "+r.Machine+".\n")
		if err := p.fill(name, markdown(r.Table())); err != nil {
			return err
		}
	}
	if machines = slices.Compact(machines); len(machines) > 1 {
		return fmt.Errorf("the figures would be of two machines, %q and %q: `make bench` measures every part", machines[0], machines[1])
	}
	return p.fill("machine", machines[0])
}
