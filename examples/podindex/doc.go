// Package podindex is an example project, which follows every Pod of a cluster in little memory.
package podindex

//go:generate go run ../../cmd/ctrlgen generate
