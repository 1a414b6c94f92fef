// Command chart puts the benchmarks' saved figures into docs/performance.md, and draws its chart. Run it in bench/.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strings"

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
	page, err := os.ReadFile(name)
	if err != nil {
		return err
	}
	reports := map[string]report.Report{}
	var machine string
	parts := []string{
		"generator", "release", "growth", "build", "test", "dev",
		"converge", "explaining", "scale", "backlog", "settled", "split", "memory", "operating", "webhook",
	}
	for _, name := range parts {
		r, err := report.Load(results, name)
		if err != nil {
			return fmt.Errorf("%w: `make bench` measures every part", err)
		}
		if machine != "" && r.Machine != machine {
			return fmt.Errorf("the figures come from %q and from %q: `make bench` measures every part", machine, r.Machine)
		}
		reports[name], machine = r, r.Machine
		page, err = fill(page, name, markdown(r.Table()))
		if err != nil {
			return err
		}
	}
	page, err = fill(page, "machine", "Measured on "+machine+".\n")
	if err != nil {
		return err
	}
	svg, err := draw([]panel{
		{"The generator, against upstream's tools", []report.Report{reports["generator"]}},
		{
			"The runtime, against controller-runtime, tuned",
			[]report.Report{reports["converge"], reports["backlog"], reports["settled"], reports["memory"], reports["operating"], reports["build"]},
		},
		{"The runtime, against itself on a tenth of the objects", []report.Report{reports["scale"]}},
	})
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(docs, "performance.svg"), svg, 0o666); err != nil {
		return err
	}
	return os.WriteFile(name, page, 0o666)
}

// fill replaces what stands between a section's two comments.
func fill(page []byte, section, text string) ([]byte, error) {
	const end = "<!-- end -->"
	begin := "<!-- bench: " + section + " -->\n"
	between := regexp.MustCompile("(?s)" + begin + ".*?" + end)
	if !between.Match(page) {
		return nil, fmt.Errorf("performance.md has no place for these figures: add the lines\n%s%s", begin, end)
	}
	return between.ReplaceAllLiteral(page, []byte(begin+text+end)), nil
}

func markdown(rows [][]string) string {
	var table strings.Builder
	for i, row := range rows {
		fmt.Fprintf(&table, "| %s |\n", strings.Join(row, " | "))
		if i == 0 {
			fmt.Fprintf(&table, "%s|\n", strings.Repeat("|---", len(row)))
		}
	}
	return table.String()
}
