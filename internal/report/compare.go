package report

import (
	"slices"
	"strings"

	"chronicle/internal/query"
)

// Side is the runs of one mount that stand for the baseline or the candidate.
type Side struct {
	Mount  string
	Filter []Condition
}

// Pair is what is compared.
type Pair struct {
	Baseline, Candidate Side
	Scoring
}

// trials is a query for the trials of both sides; `side` is 0 for the baseline.
func (p Pair) trials() string {
	side := func(n string, s Side) string {
		return "SELECT " + n + " AS side, " + query.Quote(s.Mount) + " AS mount, * FROM " + Scope{[]string{s.Mount}, s.Filter}.table("runs")
	}
	return p.Scoring.trials("(" + side("0", p.Baseline) + "\n      UNION ALL " + side("1", p.Candidate) + ")")
}

// perMount fills in template for each mount of the pair, and joins the queries.
func (p Pair) perMount(template string) string {
	var parts []string
	for _, mount := range slices.Compact([]string{p.Baseline.Mount, p.Candidate.Mount}) {
		parts = append(parts, Scope{Mounts: []string{mount}}.sql(template, "{mount}", query.Quote(mount)))
	}
	return strings.Join(parts, "\n  UNION ALL ")
}

// trialKey is shared by a trial's main run, its subagents and its continuations.
const trialKey = `CASE WHEN trial_name IS NULL THEN [_file_, document_id] ELSE [` + jobFolder + `, run_id, trial_name] END`

// workSQL is what each trial took. A trial that was imported twice has two main runs.
const workSQL = `
SELECT {mount} AS mount, ` + trialKey + ` AS trial_key,
    list_transform([sum(billed_input), sum(billed_output), nullif(sum(step_count), 0), sum(failed_calls)],
      lambda total: total / greatest(count(*) FILTER (NOT is_subagent AND NOT is_continuation), 1)) AS work
  FROM {runs}
  LEFT JOIN (SELECT _file_, document_id, sum(input_tokens) AS billed_input, sum(output_tokens) AS billed_output
    FROM {usage} GROUP BY ALL) USING (_file_, document_id)
  LEFT JOIN (SELECT _file_, document_id, sum(is_error::INT) AS failed_calls
    FROM {tool_calls} WHERE NOT is_copied_context GROUP BY ALL) USING (_file_, document_id)
  GROUP BY trial_key`

// The figures of a trial, in the order of `work`, with the reward last.
const (
	inputTokens = iota
	outputTokens
	stepsTaken
	failedCalls
	reward
	figureCount
)

// sideRow is the trials of one task on one side.
type sideRow struct {
	Side int `json:"side"`
	attempts
	// Sums and Counts are over the trials that have the figure.
	Sums   []float64 `json:"sums"`
	Counts []float64 `json:"counts"`
}

// Compare pairs the trials of two sides by task.
func Compare(p Pair) Report[Comparison] {
	sql := "WITH trials AS (" + p.trials() + "),\nwork AS (" + p.perMount(workSQL) + `)
SELECT task, side, ` + attemptsSQL + `,
  [sum(work[1]), sum(work[2]), sum(work[3]), sum(work[4])] AS sums,
  [count(work[1]), count(work[2]), count(work[3]), count(work[4])] AS counts
FROM (SELECT *, ` + trialKey + ` AS trial_key FROM trials) LEFT JOIN work USING (mount, trial_key)
GROUP BY task, side ORDER BY task, side`
	return fromRows(sql, p.compare)
}
