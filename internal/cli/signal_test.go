//go:build unix

package cli

import (
	"bufio"
	"bytes"
	"os"
	"os/exec"
	"testing"
)

// started returns a query that has written its first row.
func started(t *testing.T, sql string) (cmd *exec.Cmd, stdout *os.File, tmp string) {
	t.Helper()
	tmp = t.TempDir()
	stdout, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	cmd = exec.CommandContext(t.Context(), "chronicle", "query", "../../examples/chat", sql, "--no-cache")
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), "TMPDIR="+tmp, "GORACE=atexit_sleep_ms=0"), w, &bytes.Buffer{}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	_ = w.Close()
	if _, err := bufio.NewReader(stdout).ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	return cmd, stdout, tmp
}

const endless = "SELECT title FROM runs, range(1000000000000000)"

func TestAClosedPipeEndsAQueryQuietly(t *testing.T) {
	cmd, stdout, tmp := started(t, endless)
	_ = stdout.Close()
	if err := cmd.Wait(); err != nil || cmd.Stderr.(*bytes.Buffer).Len() > 0 {
		t.Errorf("got %v and %q", err, cmd.Stderr)
	}
	if left, _ := os.ReadDir(tmp); len(left) > 0 {
		t.Errorf("%v was left behind", left)
	}
}

func TestCtrlCEndsAQueryThatNobodyReads(t *testing.T) {
	cmd, stdout, _ := started(t, endless)
	defer func() { _ = stdout.Close() }()
	if err := cmd.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != interrupted {
		t.Errorf("got %v", cmd.ProcessState)
	}
}
