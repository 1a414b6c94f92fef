// Package ctrlgen holds the source that the ctrlgen command carries into projects. It is not part of ctrlgen's API.
//
// The command is [github.com/ctrlgen/ctrlgen/cmd/ctrlgen], and controllers are written with
// [github.com/ctrlgen/ctrlgen/runtime].
package ctrlgen

import "embed"

// Source holds the runtime, the packages that it shares with the generator, and the requirements that it is tested with.
//
//go:embed go.mod go.sum runtime internal/shared
var Source embed.FS
