// Package release tells which ctrlgen is running, and whether the go command could fetch the same one.
package release

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
)

// Module is the path of ctrlgen's module.
const Module = "github.com/ctrlgen/ctrlgen"

// Release identifies a build of ctrlgen.
type Release struct {
	// Version is a module version, or "(devel)".
	Version string
	// Sum is the module's checksum. Only a download has one: a build in a clone gets a version too, but that names a
	// commit which may exist nowhere else.
	Sum string
}

// Current returns the running release, also where ctrlgen is a library of another program.
func Current() Release {
	info, _ := debug.ReadBuildInfo()
	return of(info)
}

func of(info *debug.BuildInfo) Release {
	if info != nil {
		for _, m := range slices.Concat([]*debug.Module{&info.Main}, info.Deps) {
			if m.Path == Module && m.Replace == nil && m.Version != "" {
				return Release{Version: m.Version, Sum: m.Sum}
			}
		}
	}
	return Release{Version: "(devel)"}
}

// Downloaded reports whether a go.mod can pin the release by its version.
func (r Release) Downloaded() bool { return r.Sum != "" }

// String describes the release, and how it gives the runtime to a project.
func (r Release) String() string {
	way := "built from source: new projects get a copy of its runtime"
	if r.Downloaded() {
		way = "installed by version: new projects pin it in go.mod"
	}
	return fmt.Sprintf("ctrlgen %s %s %s/%s\n%s", r.Version, runtime.Version(), runtime.GOOS, runtime.GOARCH, way)
}
