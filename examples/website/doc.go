// Package website is the project that docs/tutorial.md builds.
package website

//go:generate go run ../../cmd/ctrlgen generate
