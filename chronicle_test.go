package chronicle_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"chronicle"
)

func TestAnotherModuleCanUseTheLibrary(t *testing.T) {
	root, err := filepath.Abs(".")
	if err != nil {
		t.Fatal(err)
	}
	dir, consumer := t.TempDir(), filepath.Join(root, "testdata", "consumer")
	workspace := filepath.Join(dir, "go.work")
	if err := os.WriteFile(workspace, fmt.Appendf(nil, "go 1.26.0\nuse %q\nuse %q\n", root, consumer), 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), "go", "run", ".", filepath.Join(root, "examples", "chat"), filepath.Join(dir, "store"))
	cmd.Dir, cmd.Env, cmd.Stderr = consumer, append(os.Environ(), "GOWORK="+workspace), t.Output()
	out, err := cmd.Output()
	if want := "imported 3\nruns 3 3 cache hit false\nruns 3 3 cache hit true\n"; err != nil || string(out) != want {
		t.Errorf("got %v and\n%s\nwant\n%s", err, out, want)
	}
}

func TestNullIsNotZeroAndAClosedDBRefuses(t *testing.T) {
	db, err := chronicle.Open(t.Context(), chronicle.Options{NoRowCache: true}, chronicle.Mount{Dataset: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	rows, err := db.Query(t.Context(), "SELECT avg(reward) FROM runs")
	if err != nil || !rows.Next() {
		t.Fatal(err)
	}
	if err := rows.Scan(new(float64)); chronicle.KindOf(err) != "invalid" {
		t.Errorf("NULL into a float64 gave %v", err)
	}
	if mean := new(0.5); rows.Scan(&mean) != nil || mean != nil {
		t.Errorf("NULL into a pointer gave %v", mean)
	}
	rows.Close()
	db.Close()
	if _, err := db.Query(t.Context(), "SELECT 1"); !errors.Is(err, chronicle.ErrClosed) {
		t.Errorf("got %v", err)
	}
}
