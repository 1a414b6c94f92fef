// Package template is an example project, whose controller keeps a ConfigMap for each Template.
package template

//go:generate go run ../../cmd/ctrlgen generate
