// Package shop is the ctrlgen project that the runtime's benchmark runs. Its main.go is as it was generated.
package shop

//go:generate go run github.com/ctrlgen/ctrlgen/cmd/ctrlgen generate
