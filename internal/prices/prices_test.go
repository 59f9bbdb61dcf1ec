package prices

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"chronicle/internal/duck"
	"chronicle/internal/fault"
)

func load(t *testing.T, content string) (*Table, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "prices.json")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(path)
}

func TestCostOfACall(t *testing.T) {
	table, err := load(t, "\ufeff"+`{"date": "2030-01-02", "models": {
		"vendor/O'Brien-1": {"input": 2, "output": 10, "aliases": ["ob"]},
		"o3": {"input": 1, "output": 1}}}`)
	if err != nil {
		t.Fatal(err)
	}
	db, err := duck.Open(nil)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	conn, err := db.Connect()
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()

	join, cost := table.SQL()
	const unknown = -1
	for _, c := range []struct {
		name, row string // model, step, input, output, reads, writes, one-hour writes
		want      float64
	}{
		// 100 × 3 + 50 × 15 + 600 × 0.3 + 200 × 3.75 + 100 × 6
		{"each kind of token at its rate", "'claude-sonnet-4-5-20250929', 1, 1000, 50, 600, 300, 100", 2580e-6},
		{"no cache figures", "'GPT-5', 1, 1000, 100, NULL, NULL, NULL", 2250e-6},
		{"at the long-context threshold", "'gpt-5.5', 1, 272000, 0, 0, 0, 0", 1.36},
		{"above it", "'gpt-5.5', 1, 300000, 1000, 100000, 0, 0", 2 + 0.045 + 0.1},
		{"a run's total is no long call", "'gpt-5.5', NULL, 300000, 0, 0, 0, 0", 1.5},
		{"cache rates default to input", "'o''brien-1', 1, 1000, 10, 500, 200, 100", 2100e-6},
		{"an alias", "'ob', 1, 1000, 0, 0, 0, 0", 2000e-6},
		{"the file wins", "'o3', 1, 1000, 1000, 0, 0, 0", 2000e-6},
		{"unpriced", "'gpt-5-homemade', 1, 1000, 10, 0, 0, 0", unknown},
		{"no model", "NULL, 1, 1000, 10, 0, 0, 0", unknown},
		{"no input figure", "'gpt-5', 1, NULL, 10, 0, 0, 0", unknown},
		{"no output figure", "'gpt-5', 1, 1000, NULL, 0, 0, 0", unknown},
	} {
		rows, err := conn.Query(t.Context(), "SELECT "+cost+" FROM (VALUES ("+c.row+")) "+
			"t(model, step_id, input_tokens, output_tokens, cached_tokens, cache_write_tokens, long_cache_write_tokens) "+join, nil)
		if err != nil {
			t.Fatalf("%s: %v", c.name, err)
		}
		all, err := rows.All(t.Context())
		if err != nil {
			t.Fatalf("%s: %v", c.name, err)
		}
		got := float64(unknown)
		if cell := all[0][0]; cell.Kind() != 'n' {
			err = json.Unmarshal(cell, &got)
		}
		if err != nil || math.Abs(got-c.want) > 1e-12 {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
	if *Default().Models["o3"].Input != 2 {
		t.Error("loading a file changed the built-in table")
	}
}

func TestBadFiles(t *testing.T) {
	for content, want := range map[string]string{
		`model,input`:                     "want {",
		`{}`:                              "missing or empty",
		`{"models": {"m": {"input": 1}}}`: `both "input" and "output"`,
		`{"models": {"m": {"input": 1, "output": -1}}}`:                                           "negative",
		`{"models": {"m": {"input": 1, "output": 1, "cached": 1}}}`:                               `"cached"`,
		`{"models": {"m": {"input": 1, "output": 1, "aliases": ["x/M"]}}}`:                        "priced twice",
		`{"models": {"m": {"input": 1, "output": 1, "long_context": {"input": 2, "output": 2}}}}`: `needs "above"`,
	} {
		_, err := load(t, content)
		if fault.KindOf(err) != fault.Invalid || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an invalid-input error with %q", content, err, want)
		}
	}
}
