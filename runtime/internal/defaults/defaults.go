// Package defaults holds the default settings that workers, controllers and the
// manager's flags have in common.
package defaults

import "time"

// The defaults of the options of the same names.
const (
	Workers    = 4
	Timeout    = 5 * time.Minute
	Grace      = 30 * time.Second
	Resync     = 10 * time.Minute
	StuckAfter = time.Minute
)
