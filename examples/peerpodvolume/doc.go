// Package peerpodvolume is an example project whose input is a CRD file.
package peerpodvolume

//go:generate go run ../../cmd/ctrlgen generate
