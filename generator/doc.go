// Package generator is ctrlgen as a library: options in, and files in memory and diagnostics out.
//
// [Generate] reads a project and returns a [Plan]. Nothing on disk changes until [Plan.Apply].
// It needs the go command on PATH.
package generator
