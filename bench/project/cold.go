package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/ctrlgen/ctrlgen/bench/internal/report"
)

// firstBuild compares a new project's manager with the peer's, which has the imports of a kubebuilder project.
func (b *bench) firstBuild(ctx context.Context, into *report.Report) error {
	dirs := [2]string{filepath.Join(b.projects[0].dir, "cmd", "manager"), "peer"}
	if err := runIn(dirs[1], exec.CommandContext(ctx, "go", "list", "-deps")); err != nil { // this downloads its modules
		return err
	}
	binary := filepath.Join(b.scratch, "manager")
	var megabytes [2]float64
	seconds, err := takeTurns(b.coldRuns, func(side int) (float64, error) {
		took, err := b.timeCold(ctx, dirs[side], "build", "-o", binary)
		if err != nil {
			return 0, err
		}
		info, err := os.Stat(binary)
		if err != nil {
			return 0, err
		}
		megabytes[side] = float64(info.Size()) / 1e6
		return took, os.Remove(binary)
	})
	if err != nil {
		return err
	}
	const target = 0.4
	into.Add(report.Exact("the manager's binary", "MB", megabytes[0], megabytes[1]).AtMost(target))
	into.Add(report.Paired("building it with an empty cache", "s", seconds[0], seconds[1]).AtMost(target))
	return nil
}

func (b *bench) firstTest(ctx context.Context, into *report.Report) error {
	seconds, err := takeTurns(b.coldRuns, func(side int) (float64, error) {
		return b.timeCold(ctx, b.projects[side].dir, "test", "./...")
	})
	if err != nil {
		return err
	}
	into.Add(report.Paired("go test with an empty cache", "s", seconds[0], seconds[1]).AtMost(0.5))
	return nil
}

// timeCold returns the seconds that the go command takes with an empty build cache.
func (b *bench) timeCold(ctx context.Context, dir string, args ...string) (float64, error) {
	cache := filepath.Join(b.scratch, "cache")
	defer os.RemoveAll(cache)
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Env = append(os.Environ(), "GOCACHE="+cache)
	start := time.Now()
	err := runIn(dir, cmd)
	return time.Since(start).Seconds(), err
}
