package report

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"chronicle/internal/testpeer"
)

// ccusageDay is a row of `ccusage AGENT daily --json`. Its input leaves out the cache.
type ccusageDay struct {
	Date                                                            string
	InputTokens, OutputTokens, CacheReadTokens, CacheCreationTokens int64
	TotalCost, CostUSD                                              float64
}

// TestUsageEqualsCcusage compares tokens and cost, day by day. docs/formats.md
// explains the differences, for which ccusage's figures are corrected here.
func TestUsageEqualsCcusage(t *testing.T) {
	ccusage := testpeer.Program(t, "ccusage")
	const corpus = "../../../shared/corpus/"
	for _, c := range []struct {
		agent, folder, logs string
		correct             func(day string, want obj)
	}{
		{"claude", "projects", "../../examples/claude", nil},
		{"codex", "sessions", "../../examples/codex", nil},
		{"claude", "projects", corpus + "claude-code", nil},
		{"codex", "sessions", corpus + "codex", func(day string, want obj) {
			switch day {
			case "2025-10-31": // the log names no model, and ccusage prices it as gpt-5
				want["estimated_cost_usd"] = nil
			case "2026-04-11": // a fork replays more than its parent's log holds, and ccusage bills it for the rest
				want["input_tokens"] = want["input_tokens"].(int64) - (14_039_154 - 10_205_896)
				want["output_tokens"] = want["output_tokens"].(int64) - 10_796
				want["cached_tokens"] = want["cached_tokens"].(int64) - 3_778_176
				delete(want, "estimated_cost_usd")
			}
		}},
	} {
		t.Run(strings.TrimLeft(c.logs, "./"), func(t *testing.T) {
			if _, err := os.Stat(c.logs); err != nil && strings.HasPrefix(c.logs, corpus) {
				t.Skip("there is no corpus")
			}
			home := t.TempDir()
			logs := filepath.Join(home, c.folder)
			if err := os.CopyFS(logs, os.DirFS(c.logs)); err != nil {
				t.Fatal(err)
			}
			// These are collages of line types, whose ids are all one placeholder.
			if err := os.RemoveAll(filepath.Join(logs, "jazzyalex__agent-sessions", "stage0")); err != nil {
				t.Fatal(err)
			}
			if c.logs == "../../examples/claude" {
				// ccusage takes a call in two sessions for a repeat only if it has a request id.
				for _, path := range must(filepath.Glob(filepath.Join(logs, "*", "*.jsonl"))) {
					text := strings.ReplaceAll(string(must(os.ReadFile(path))), `"uuid":`, `"requestId":"req_1","uuid":`)
					if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
						t.Fatal(err)
					}
				}
			}
			cmd := exec.CommandContext(t.Context(), ccusage, c.agent, "daily", "--offline", "--json", "--timezone", "UTC")
			cmd.Env = append(os.Environ(), "HOME="+home, "CLAUDE_CONFIG_DIR="+home, "CODEX_HOME="+home)
			var theirs struct{ Daily []ccusageDay }
			if err := json.Unmarshal(must(cmd.Output()), &theirs); err != nil || len(theirs.Daily) == 0 {
				t.Fatalf("ccusage found no days: %v", err)
			}
			var want []obj
			for _, d := range theirs.Daily {
				row := obj{"day": d.Date, "input_tokens": d.InputTokens + d.CacheReadTokens + d.CacheCreationTokens,
					"output_tokens": d.OutputTokens, "cached_tokens": d.CacheReadTokens, "estimated_cost_usd": d.TotalCost + d.CostUSD}
				if c.agent == "claude" {
					row["cache_write_tokens"] = d.CacheCreationTokens
				}
				if c.correct != nil {
					c.correct(d.Date, row)
				}
				want = append(want, row)
			}
			ours := must(Usage(whole, UsageOptions{By: []string{"day"}, Days: Days{Zone: "UTC"}, Limit: 1000}))
			holds(t, ask(t, openFolders(t, logs), ours).Rows, string(must(json.Marshal(want))))
		})
	}
}
