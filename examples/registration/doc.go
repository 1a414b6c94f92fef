// Package registration is an example project, whose two controllers install each Extension at each Site.
package registration

//go:generate go run ../../cmd/ctrlgen generate
