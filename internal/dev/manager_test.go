package dev

import (
	"slices"
	"testing"
)

func TestTheUsersLinkerFlagsStand(t *testing.T) {
	for goFlags, want := range map[string][]string{
		"-trimpath":                         {"-ldflags=-s -w"},
		"-trimpath -ldflags=-X=main.tag=v1": nil,
		"-gcflags=all=-N":                   nil,
		"-ldflags=":                         nil,
	} {
		t.Setenv("GOFLAGS", goFlags)
		if got := linkerFlags(t.Context(), t.TempDir()); !slices.Equal(got, want) {
			t.Errorf("with GOFLAGS=%s: got %q, want %q", goFlags, got, want)
		}
	}
}
