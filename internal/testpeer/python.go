// Package testpeer runs other programs' Python packages for tests.
package testpeer

import (
	"bytes"
	"os"
	"os/exec"
	"testing"
)

// Python runs a script with the interpreter that .ci/setup/stores.sh installs,
// and returns its output. Without one the test is skipped, or fails when CI=true.
func Python(t testing.TB, args ...string) []byte {
	t.Helper()
	python := os.Getenv("CHRONICLE_TEST_PYTHON")
	if python == "" && os.Getenv("CI") == "true" {
		t.Fatal("CHRONICLE_TEST_PYTHON is not set")
	} else if python == "" {
		t.Skip("CHRONICLE_TEST_PYTHON does not name a Python with pypaimon")
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), python, args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("python %v: %v\n%s%s", args, err, out, &stderr)
	}
	return out
}
