package main

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

// Each example must be a command line that its own command accepts.
func TestEveryCommandHasAWorkingExample(t *testing.T) {
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		if !strings.Contains(cmd.UsageString(), "Examples:") {
			t.Errorf("`%s --help` shows no example", cmd.CommandPath())
		}
		for line := range strings.Lines(cmd.Example) {
			_, args, found := strings.Cut(line, "ctrlgen ")
			if !found {
				continue
			}
			if end := strings.IndexAny(args, "|)#"); end >= 0 {
				args = args[:end]
			}
			target, rest, err := rootCommand().Find(strings.Fields(args))
			if err == nil {
				err = target.ParseFlags(rest)
			}
			if err == nil {
				err = target.ValidateArgs(target.Flags().Args())
			}
			if err != nil || !strings.HasPrefix(target.CommandPath(), cmd.CommandPath()) {
				t.Errorf("the example %q of `%s` runs `%s`: %v", line, cmd.CommandPath(), target.CommandPath(), err)
			}
		}
		for _, sub := range cmd.Commands() {
			visit(sub)
		}
	}
	visit(rootCommand())
}
