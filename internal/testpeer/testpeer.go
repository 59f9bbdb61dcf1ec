// Package testpeer finds and runs the other programs that tests hold Chronicle
// to. The scripts in .ci/setup install them.
package testpeer

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// TB is the part of testing.TB that Missing needs.
type TB interface {
	Helper()
	Fatal(...any)
	Skip(...any)
}

// Missing skips a test whose peer is not installed, or fails it when CI=true.
func Missing(t TB, why any) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal(why)
	}
	t.Skip(why)
}

// Program returns the path of a peer on PATH.
func Program(t TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, err)
	}
	return path
}

// Env returns a variable that says where a peer is.
func Env(t TB, name string) string {
	t.Helper()
	value := os.Getenv(name)
	if value == "" {
		Missing(t, name+" is not set")
	}
	return value
}

// Run returns the output of a peer that runs in dir, with an empty home.
func Run(t testing.TB, dir, program string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	home := t.TempDir()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	cmd.Env = append(os.Environ(), "HOME="+home, "XDG_CONFIG_HOME="+home, "XDG_CACHE_HOME="+home, "AWS_EC2_METADATA_DISABLED=true")
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %v: %v\n%s%.4000s", filepath.Base(program), args, err, out, &stderr)
	}
	return string(out)
}
