package report

import (
	"fmt"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"chronicle/internal/fault"
	"chronicle/internal/query"
	"chronicle/internal/report/match"
)

// Run names one run. Its reports are JSON objects, as /api/openapi.json describes them.
type Run struct{ Mount, File, DocumentID string }

func (r Run) test() string {
	return "_file_ = " + query.Quote(r.File) + " AND document_id = " + query.Quote(r.DocumentID)
}

// Scope is the scope of just this run.
func (r Run) Scope() Scope { return Scope{[]string{r.Mount}, []Condition{Where(r.test())}} }

// report fills in template, in which {this} selects the run's rows of any table.
func (r Run) report(what, template string, pairs ...string) Report[jsontext.Value] {
	sql := Scope{Mounts: []string{r.Mount}}.sql(template, append(pairs, "{this}", r.test())...)
	return fromRow[jsontext.Value](sql, fmt.Sprintf("%s %q in %q", what, r.DocumentID, r.File))
}

// Detail is the run with its parent and its first thousand children.
func (r Run) Detail() Report[jsontext.Value] {
	return r.report("run", `
WITH `+familySQL+`
SELECT `+runSummary+` AS run,
  (SELECT any_value(`+runSummary+`) FROM summaries
    SEMI JOIN (SELECT parent_file AS _file_, parent_id AS document_id FROM family WHERE {family_of}) USING (_file_, document_id)) AS parent,
  (SELECT coalesce(list(`+runSummary+` ORDER BY started_at, file, document_id)[:1000], []) FROM summaries
    SEMI JOIN (SELECT * FROM family WHERE parent_file = {file} AND parent_id = {id}) USING (_file_, document_id)) AS children,
  agent_version, agent_model_name, run_id, path, origin, error_message, rewards, final_metrics
FROM summaries WHERE {this}`,
		"{all_runs}", Scope{Mounts: []string{r.Mount}}.table("runs"), "{file}", query.Quote(r.File), "{id}", query.Quote(r.DocumentID),
		"{family_of}", "family._file_ = "+query.Quote(r.File)+" AND family.document_id = "+query.Quote(r.DocumentID))
}

// Timeline is every step of the run, without its text.
func (r Run) Timeline() Report[jsontext.Value] {
	return r.report("run", `
SELECT (SELECT coalesce(list(struct_pack(index, step_id, source, timestamp, input_tokens, output_tokens, cached_tokens, latency,
      tool_duration, calls := coalesce(calls, 0), errors := coalesce(errors, 0), is_copied_context) ORDER BY index), [])
  FROM (SELECT *, row_number() OVER (ORDER BY turn_ordinal, step_id) - 1 AS index FROM {steps} WHERE {this})
  LEFT JOIN (SELECT step_id, count(*) AS calls, count(*) FILTER (is_error) AS errors, sum(duration)::BIGINT AS tool_duration
    FROM {tool_calls} WHERE {this} GROUP BY step_id) USING (step_id)) AS steps
FROM {runs} WHERE {this}`)
}

// Steps is a page of the run's steps with their calls, each text cut at clip characters.
func (r Run) Steps(page Page, clip int) Report[jsontext.Value] {
	text := func(column string) string {
		return fmt.Sprintf("CASE WHEN %[1]s IS NOT NULL THEN {'text': left(%[1]s, %[2]d), 'length': length(%[1]s), 'clipped': length(%[1]s) > %[2]d} END", column, clip)
	}
	return r.report("run", `
WITH page AS (
  SELECT step_id, row_number() OVER (ORDER BY turn_ordinal, step_id) - 1 AS index FROM {steps} WHERE {this} ORDER BY index {page}),
calls AS (
  SELECT step_id, list(struct_pack(call_index, tool_call_id, function_name, summary := `+callSummary+`,
    arguments := `+text("arguments::VARCHAR")+`, result := `+text("result")+`, is_error, exit_code, duration) ORDER BY call_index) AS calls
  FROM {tool_calls} SEMI JOIN page USING (step_id) WHERE {this} GROUP BY step_id)
SELECT (SELECT count(*) FROM {steps} WHERE {this}) AS total, {paging},
  (SELECT coalesce(list(struct_pack(index, step_id, source, timestamp, model_name, stop_reason, message := `+text("message")+`,
      reasoning := `+text("reasoning_content")+`, observation := `+text("observation")+`,
      input_tokens, output_tokens, cached_tokens, cache_write_tokens, cost_usd, latency, is_copied_context, is_injected,
      calls := coalesce(calls, [])) ORDER BY index), [])
    FROM {steps} JOIN page USING (step_id) LEFT JOIN calls USING (step_id) WHERE {this}) AS steps
FROM {runs} WHERE {this}`, "{page}", page.sql(), "{paging}", page.columns())
}

// Text is some characters of one field of a step, or of one of its calls.
func (r Run) Text(step, call int, field match.Field, page Page) (Report[jsontext.Value], error) {
	column, from := fieldText[field], "{steps} WHERE"
	switch field {
	case match.Message, match.Reasoning, match.Observation:
	case match.Arguments, match.Result:
		column, from = string(field)+"::VARCHAR", "{tool_calls} WHERE call_index = "+strconv.Itoa(call)+" AND"
	default:
		return Report[jsontext.Value]{}, fault.Invalid.Errorf("field %q is none of message, reasoning, observation, arguments, result", field)
	}
	return r.report(fmt.Sprintf("the %s of step %d of run", field, step), fmt.Sprintf(`
SELECT substr(%[1]s, %[2]d + 1, %[3]d) AS text, %[2]d AS "offset", length(%[1]s) AS length,
  CASE WHEN length(%[1]s) > %[4]d THEN %[4]d END AS next_offset
FROM %[5]s step_id = %[6]d AND %[1]s IS NOT NULL AND {this}`, column, page.Offset, page.Limit, page.Offset+page.Limit, from, step)), nil
}
