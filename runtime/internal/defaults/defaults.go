// Package defaults holds the default settings that workers, controllers, the
// manager and tracing have in common.
package defaults

import (
	"path"
	"regexp"
	"runtime/debug"
	"time"
)

// The defaults of the options of the same names.
const (
	Workers    = 4
	Timeout    = 5 * time.Minute
	Grace      = 30 * time.Second
	Resync     = 10 * time.Minute
	StuckAfter = time.Minute
)

// FallbackName stands in for a name that is unknown, or of no use.
const FallbackName = "manager"

// Name returns the default of a manager's name: the last element of the main module's path, without a major version.
func Name() string {
	info, ok := debug.ReadBuildInfo()
	if !ok || info.Main.Path == "" {
		return FallbackName
	}
	return path.Base(regexp.MustCompile(`/v\d+$`).ReplaceAllString(info.Main.Path, ""))
}
