// Package database is an example project: an operator for PostgreSQL and its backups.
package database

//go:generate go run ../../cmd/ctrlgen generate
