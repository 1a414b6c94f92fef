package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// addBuiltins adds cobra's help and completion commands, with examples like those of the others.
func addBuiltins(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	shells := map[string]string{
		"bash":       "  source <(ctrlgen completion bash)",
		"zsh":        "  source <(ctrlgen completion zsh)",
		"fish":       "  ctrlgen completion fish | source",
		"powershell": "  ctrlgen completion powershell | Out-String | Invoke-Expression",
	}
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "help":
			cmd.Example = "  ctrlgen help add api"
		case "completion":
			cmd.Example = shells["bash"] + "\n" + shells["fish"]
			requireSubcommand(cmd)
			for _, shell := range cmd.Commands() {
				shell.Example = shells[shell.Name()]
			}
		}
	}
}

// requireSubcommand makes a misspelt subcommand an error. Cobra would print the help and succeed.
func requireSubcommand(parent *cobra.Command) {
	parent.Args = cobra.ArbitraryArgs
	parent.RunE = func(cmd *cobra.Command, args []string) error {
		var names []string
		for _, sub := range cmd.Commands() {
			names = append(names, sub.Name())
		}
		problem := fmt.Sprintf("`%s` needs a subcommand", cmd.CommandPath())
		if len(args) > 0 {
			problem = fmt.Sprintf("`%s` has no subcommand %q", cmd.CommandPath(), args[0])
		}
		return fmt.Errorf("%s\n\tuse one of: %s", problem, strings.Join(names, ", "))
	}
}

// usageError says what is wrong with a command line, and shows good ones.
func usageError(cmd *cobra.Command, problem string) error {
	return fmt.Errorf("%s; for example:\n%s", problem, strings.ReplaceAll(cmd.Example, "  ctrlgen", "\tctrlgen"))
}
