// Package orders is the ctrlgen project that the soak runs.
package orders

//go:generate go run github.com/ctrlgen/ctrlgen/cmd/ctrlgen generate
