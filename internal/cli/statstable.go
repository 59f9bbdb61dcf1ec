package cli

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"chronicle/internal/report"
)

// headings are shorter than these columns' names, so that a table fits a terminal.
var headings = map[string]string{
	"function_name": "tool", "agent_id": "agent", "agent_version": "version", "trajectories": "runs",
	"declared_trajectories": "runs", "observed_steps": "steps", "total_duration_ms": "total ms",
	"duration_p50_ms": "p50 ms", "duration_p95_ms": "p95 ms", "latency_p50_ms": "latency p50 ms", "latency_p95_ms": "latency p95 ms",
	"input_tokens": "input", "output_tokens": "output", "cached_tokens": "cache read", "cache_write_tokens": "cache write",
	"cost_usd": "recorded cost", "estimated_cost_usd": "estimated cost", "_file_": "file", "step_id": "step",
	"ci95": "95% interval", "mean_reward_all": "mean of all",
}

func formatOf(column string) func(float64) string {
	switch {
	case strings.HasSuffix(column, "_rate"):
		return percent
	case strings.HasSuffix(column, "_usd"):
		return dollars
	case strings.HasPrefix(column, "mean_") || column == "ci95":
		return decimal
	}
	return whole
}

// sheetOf is t without some of its columns.
func sheetOf(t report.Table, without ...string) (s sheet) {
	s.rows = make([][]string, len(t.Rows))
	for i, column := range t.Columns {
		if slices.Contains(without, column.Name) {
			continue
		}
		if column.Type == "VARCHAR" && s.labels == len(s.header) {
			s.labels++
		}
		heading, ok := headings[column.Name]
		if !ok {
			heading = strings.ReplaceAll(column.Name, "_", " ")
		}
		s.header = append(s.header, heading)
		for n, row := range t.Rows {
			s.rows[n] = append(s.rows[n], cell(row[i], formatOf(column.Name)))
		}
	}
	return s
}

// transposed turns a sheet of one row into a line for each figure.
func transposed(s sheet) sheet {
	turned := sheet{header: []string{"figure", "value"}, labels: 1}
	for i, heading := range s.header {
		turned.add(heading, s.rows[0][i])
	}
	return turned
}

func usageSheet(u report.UsageReport) sheet {
	var total map[string]jsontext.Value
	_ = json.Unmarshal(u.Total, &total) // it is an object
	names := u.Rows.Names()
	last := make([]jsontext.Value, len(names))
	for i, name := range names {
		if last[i] = total[name]; last[i] == nil {
			last[i] = jsontext.Value(`""`)
		}
	}
	last[0] = jsontext.Value(`"total"`)
	t := report.Table{Columns: u.Rows.Columns, Rows: append(slices.Clip(u.Rows.Rows), last)}
	without := []string{"unpriced_calls"}
	if total["cost_usd"].Kind() == 'n' {
		without = append(without, "cost_usd")
	}
	s := sheetOf(t, without...)
	for i, row := range t.Rows {
		// An estimate that lacks some calls is only a floor.
		if estimate := &s.rows[i][len(s.header)-1]; string(row[len(row)-1]) != "0" && *estimate != unknown {
			*estimate = "≥ " + *estimate
		}
	}
	return s
}

// rewardSheet gives each pass@k a column, and says if it is over fewer than all tasks.
func rewardSheet(t report.Table) sheet {
	s := sheetOf(t, "task_name", "task_id", "ci95_all", "pass_at_k", "pass_at_k_tasks", "uniform_tasks")
	names := t.Names()
	rates, counts := make([]map[int]*float64, len(t.Rows)), make([]map[int]int, len(t.Rows))
	ks := map[int]*float64{}
	for i, row := range t.Rows {
		// Both are objects by k, or null.
		_ = json.Unmarshal(row[slices.Index(names, "pass_at_k")], &rates[i])
		_ = json.Unmarshal(row[slices.Index(names, "pass_at_k_tasks")], &counts[i])
		maps.Copy(ks, rates[i])
	}
	for _, k := range slices.Sorted(maps.Keys(ks)) {
		s.header = append(s.header, "pass@"+strconv.Itoa(k))
		for i, row := range t.Rows {
			text := figure(rates[i][k], decimal)
			if n := counts[i][k]; n > 0 && strconv.Itoa(n) != string(row[slices.Index(names, "tasks")]) {
				text += " (n=" + strconv.Itoa(n) + ")"
			}
			s.rows[i] = append(s.rows[i], text)
		}
	}
	s.header = append(s.header, "uniform tasks")
	for i, row := range t.Rows {
		s.rows[i] = append(s.rows[i], cell(row[slices.Index(names, "uniform_tasks")], whole))
	}
	return s
}
