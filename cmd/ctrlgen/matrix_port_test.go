//go:build matrix && unix

package main

import (
	"testing"

	"golang.org/x/mod/semver"
)

// TestMatrixPorting ports a controller of an operator on the controller-runtime that goes with the version.
func TestMatrixPorting(t *testing.T) {
	shop := newCell(t).module("shop", "client-go", "apimachinery", "api")
	shop.write("go.mod", shop.read("go.mod")+"require sigs.k8s.io/controller-runtime "+controllerRuntimes[semver.MajorMinor(*clientGo)]+"\n")
	testPorting(shop)
}
