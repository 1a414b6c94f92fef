package ctrltest

import (
	"os"
	"regexp"
	"runtime/debug"
	"strings"
)

// replayCommand returns the line for a shell that runs just one subtest of this binary, from any folder of its module.
func replayCommand(test string) string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		info = new(debug.BuildInfo)
	}
	return commandFor(test, info, os.Getenv("EXPLORE") != "")
}

// commandFor sets the variable with which a scaffolded test is not skipped, if it was set.
func commandFor(test string, info *debug.BuildInfo, explore bool) string {
	command := "go test"
	if explore {
		command = "EXPLORE=1 " + command
	}
	for _, setting := range info.Settings {
		if setting.Key == "-tags" {
			command += " -tags " + setting.Value
		}
	}
	pkg, named := strings.CutSuffix(info.Path, ".test")
	if !named || pkg == "command-line-arguments" {
		dir, _ := os.Getwd() // a test runs in its package's folder
		pkg = quoteForShell(dir)
	}
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(test), "/", "$/^") + "$"
	return command + " -run " + quoteForShell(pattern) + " " + pkg
}

func quoteForShell(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
