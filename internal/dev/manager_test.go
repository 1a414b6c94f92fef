package dev

import (
	"slices"
	"testing"
)

func TestTheUsersLinkerFlagsStand(t *testing.T) {
	for goFlags, want := range map[string][]string{
		"-trimpath":                         {"-ldflags=-s -w"},
		"-trimpath -ldflags=-X=main.tag=v1": nil,
		"-ldflags=":                         nil,
	} {
		t.Setenv("GOFLAGS", goFlags)
		got, err := (&loop{root: t.TempDir()}).linkerFlags(t.Context())
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("with GOFLAGS=%s: got %q, %v; want %q", goFlags, got, err, want)
		}
	}
}
