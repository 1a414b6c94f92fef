// Package examples holds the example projects, and the tests that concern them all.
package examples
