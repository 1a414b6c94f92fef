package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"github.com/ctrlgen/ctrlgen/generator"
)

// errIncompatible ends a run of compat that has shown a change which nobody has accepted.
var errIncompatible = errors.New("the API is not compatible: undo each change, or accept it in ctrlgen.yaml as " +
	"`compat: {accept: [{finding: ID, reason: WHY}]}`")

func compatCommand() *cobra.Command {
	var opts generator.CompatOptions
	var strict bool
	var format string
	cmd := &cobra.Command{
		Use:   "compat --against GIT-REF|PATH [PATH]",
		Short: "Check that a change of the API breaks no client and no stored object",
		Long: `Compat compares the project's CRDs, or those in PATH, with an earlier state. Either
PATH is a file or a folder of CRDs, and with both no project is needed. It writes
no file.

A change is breaking if an object or a request that was valid may be refused, lost
or read otherwise. One that may only surprise a client is a caution.

The exit code is 0 if the API is compatible, 1 if it is not, and 2 on any error.`,
		Example: `  ctrlgen compat --against v1.4.0
  ctrlgen compat --against origin/main --strict
  ctrlgen compat --against released/crds.yaml config/crd`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			show, known := map[string]func(io.Writer, *generator.Comparison) error{"text": showFindings, "json": showFindingsAsJSON}[format]
			switch {
			case !known:
				return fmt.Errorf("unknown format %q\n\tuse text or json", format)
			case opts.Against == "":
				return errors.New("there is nothing to compare with\n\tname a git ref, or a file or folder of CRDs, with --against")
			case len(args) > 0:
				opts.Path = args[0]
			}
			progress := startProgress(cmd.ErrOrStderr())
			opts.Progress = progress.set
			result, err := generator.Compat(cmd.Context(), opts)
			progress.stop()
			if err != nil {
				return err
			}
			for _, warning := range result.Warnings {
				fmt.Fprintln(cmd.ErrOrStderr(), warning)
			}
			if err := show(cmd.OutOrStdout(), result); err != nil {
				return err
			}
			for _, change := range result.Findings {
				if change.AcceptedReason == "" && (change.Breaking || strict) {
					return errIncompatible
				}
			}
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&opts.Against, "against", "", "the earlier `state`: a file or a folder of CRDs, or else a git ref")
	flags.BoolVar(&strict, "strict", false, "exit 1 for a caution too")
	flags.StringVar(&format, "format", "text", "the `format` of the findings: text or json")
	formats := cobra.FixedCompletions([]string{"text", "json"}, cobra.ShellCompDirectiveNoFileComp)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("format", formats))
	return cmd
}

func severity(change generator.Finding) string {
	if change.Breaking {
		return "breaking"
	}
	return "caution"
}

func showFindings(w io.Writer, result *generator.Comparison) error {
	counts := map[string]int{}
	for _, change := range result.Findings {
		if change.AcceptedReason != "" {
			counts["accepted"]++
			fmt.Fprintf(w, "%s: accepted: %s\n\treason: %s\n", change.Pos, change.Message, change.AcceptedReason)
			continue
		}
		counts[severity(change)]++
		fmt.Fprintf(w, "%s: %s: %s\n\t%s\n\tfinding: %s\n", change.Pos, severity(change), change.Message, change.Remedy, change.ID)
		if change.Example == nil {
			continue
		}
		example, err := yaml.JSONToYAML(change.Example)
		if err != nil {
			return err
		}
		fmt.Fprintf(w, "\tthis object was valid, and now gets: %s\n", change.Refusal)
		for line := range strings.Lines(string(example)) {
			fmt.Fprint(w, "\t\t", line)
		}
	}
	if len(result.New) > 0 {
		fmt.Fprintf(w, "new, so not compared: %s\n", strings.Join(result.New, ", "))
	}
	_, err := fmt.Fprintf(w, "breaking: %d, cautions: %d, accepted: %d\n", counts["breaking"], counts["caution"], counts["accepted"])
	return err
}

// comparisonJSON is what --format json prints.
type comparisonJSON struct {
	Findings []findingJSON `json:"findings"`
	New      []string      `json:"new,omitempty"`
}

// findingJSON is the form in which scripts read a change.
type findingJSON struct {
	ID       string          `json:"id"`
	Name     string          `json:"name"`
	Severity string          `json:"severity"`
	CRD      string          `json:"crd"`
	Version  string          `json:"version,omitempty"`
	Path     string          `json:"path,omitempty"`
	File     string          `json:"file"`
	Line     int             `json:"line"`
	Message  string          `json:"message"`
	Remedy   string          `json:"remedy"`
	Example  json.RawMessage `json:"example,omitempty"`
	Refusal  string          `json:"refusal,omitempty"`
	Accepted string          `json:"accepted,omitempty"`
}

func showFindingsAsJSON(w io.Writer, result *generator.Comparison) error {
	findings := make([]findingJSON, len(result.Findings))
	for i, c := range result.Findings {
		findings[i] = findingJSON{
			ID: c.ID, Name: c.Name, Severity: severity(c), CRD: c.CRD, Version: c.Version, Path: c.Path,
			File: c.Pos.Filename, Line: c.Pos.Line, Message: c.Message, Remedy: c.Remedy,
			Example: c.Example, Refusal: c.Refusal, Accepted: c.AcceptedReason,
		}
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(comparisonJSON{Findings: findings, New: result.New})
}
