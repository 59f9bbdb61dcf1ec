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

func TestScanGivesEachRowItsOwnValues(t *testing.T) {
	db, err := chronicle.Open(t.Context(), chronicle.Options{NoRowCache: true}, chronicle.Mount{Dataset: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	rows, err := db.Query(t.Context(), `SELECT j::JSON, {'step_count': n}, n, [n, NULL] FROM (VALUES ('{"a":0,"a":1}', 1), ('{"b":2}', 2)) t(j, n)`)
	if err != nil {
		t.Fatal(err)
	}
	defer rows.Close()
	var (
		members map[string]int
		run     struct{ StepCount int }
		n       *int
		list    []*int
		kept    []*int
		got     string
	)
	for rows.Next() {
		if err := rows.Scan(&members, &run, &n, new([]int)); chronicle.KindOf(err) != "invalid" {
			t.Errorf("NULL into an element of []int gave %v", err)
		}
		if err := rows.Scan(&members, &run, &n, &list); err != nil {
			t.Fatal(err)
		}
		got, kept = got+fmt.Sprint(members, run, list[1], "; "), append(kept, n)
	}
	if got != "map[a:1] {1} <nil>; map[b:2] {2} <nil>; " || *kept[0] != 1 {
		t.Errorf("got %s and %d", got, *kept[0])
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
