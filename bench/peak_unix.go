//go:build unix

package main

import (
	"os"
	"runtime"
	"syscall"
)

// peakMB is the most resident memory that a process had. Linux starts a child
// at its parent's peak, so this program has to stay small.
func peakMB(state *os.ProcessState) float64 {
	peak := float64(state.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS != "darwin" {
		peak *= 1024
	}
	return peak / 1e6
}
