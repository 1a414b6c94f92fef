package release

import (
	"runtime/debug"
	"testing"
)

func TestOnlyADownloadCanBePinned(t *testing.T) {
	const version, sum = "v0.0.0-20260102030405-0123456789ab", "h1:x"
	download := debug.Module{Path: Module, Version: version, Sum: sum}
	fork := debug.Module{Path: Module, Version: version, Replace: &debug.Module{Path: "example.com/fork", Version: "v1.0.0", Sum: sum}}
	program := debug.Module{Path: "example.com/program", Version: "v1.0.0", Sum: "h1:y"}
	for name, c := range map[string]struct {
		info *debug.BuildInfo
		want Release
	}{
		"download":       {&debug.BuildInfo{Main: download}, Release{version, sum}},
		"stamped clone":  {&debug.BuildInfo{Main: debug.Module{Path: Module, Version: version}}, Release{Version: version}},
		"replaced tool":  {&debug.BuildInfo{Main: fork}, Release{Version: "(devel)"}},
		"library":        {&debug.BuildInfo{Main: program, Deps: []*debug.Module{&download}}, Release{version, sum}},
		"forked library": {&debug.BuildInfo{Main: program, Deps: []*debug.Module{&fork}}, Release{Version: "(devel)"}},
		"no information": {nil, Release{Version: "(devel)"}},
	} {
		if got := of(c.info); got != c.want || got.Downloaded() != (c.want.Sum != "") {
			t.Errorf("%s: got %#v, want %#v", name, got, c.want)
		}
	}
}
