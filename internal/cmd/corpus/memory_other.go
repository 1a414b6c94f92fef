//go:build !unix

package main

import "os"

// peakMemory returns zero, since the system does not keep the figure for a process that has ended.
func peakMemory(*os.ProcessState) int64 { return 0 }
