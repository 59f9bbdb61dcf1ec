package query

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"chronicle/internal/prices"
	"chronicle/internal/snapshot"
	"chronicle/internal/statement"
	"chronicle/internal/trajectory"
)

// builder writes the SQL of one mount's views for one statement. Its first
// error sticks.
type builder struct {
	ctx    context.Context
	sel    *selection
	scans  []*statement.Scan
	prices func() *prices.Table
	stats  *snapshot.Stats
	failed []snapshot.Failure
	err    error
}

// selectList returns columns, each as its expression or else as itself.
func selectList(columns []trajectory.Column, prefix string, expressions map[string]string) string {
	items := make([]string, len(columns))
	for i, c := range columns {
		if items[i] = prefix + QuoteIdent(c.Name); expressions[c.Name] != "" {
			items[i] = expressions[c.Name] + " AS " + QuoteIdent(c.Name)
		}
	}
	return strings.Join(items, ", ")
}

func emptySQL(columns []trajectory.Column) string {
	nulls := map[string]string{}
	for _, c := range columns {
		nulls[c.Name] = null(c)
	}
	return "SELECT " + selectList(columns, "", nulls) + " WHERE false"
}

// null stands for a column that has no values, or that the statement does not
// read. It cannot be one that fails, since DuckDB may compute it all the same.
func null(c trajectory.Column) string { return "NULL::" + string(c.Type) }

// reads reports whether the statement may read a column of a table.
func (b *builder) reads(table, column string) bool {
	return slices.ContainsFunc(b.scans, func(s *statement.Scan) bool { return s.Table == table && s.Reads(column) })
}

func (b *builder) view(table string) string {
	columns := Columns(table)
	switch table {
	case sourcesTable:
		return b.sources()
	case trajectoriesTable:
		return b.trajectories()
	case usageTable:
		return b.usage()
	case recordsTable:
		return b.records()
	}
	return "SELECT " + selectList(columns, "", nil) + " FROM " + b.stored(table, b.scanOf(table, columns))
}

func (b *builder) sources() string {
	path, err := fileOf(b.sel, &sourceRows, sourceRowOf)
	b.err = cmp.Or(b.err, err)
	return "SELECT " + selectList(sourceRows.Columns, "", nil) + " FROM " + readParquet(path)
}

var storedColumns = map[string][]trajectory.Column{
	trajectory.Runs.Name: trajectory.Runs.Columns, trajectory.Steps.Name: trajectory.Steps.Columns,
	trajectory.ToolCalls.Name: trajectory.ToolCalls.Columns,
}

// stored returns a subquery of a table's rows, from loose files and stores
// alike, with source_id, _file_ and the columns that scan asks for.
func (b *builder) stored(table string, scan storeScan) string {
	columns := append([]trajectory.Column{{Name: "source_id", Type: trajectory.TypeInt}, fileColumn}, storedColumns[table]...)
	var parts []string
	if paths := b.sel.segmentFiles(table); len(paths) > 0 {
		live, expressions := b.live(table)
		parts = append(parts, fmt.Sprintf("SELECT %s FROM %s p JOIN %s f ON p.source_id = f.source_id",
			selectList(columns, "p.", expressions), readParquet(paths...), readParquet(live)))
	}
	if parts = append(parts, b.stores(table, columns, scan)...); len(parts) == 0 {
		return "(" + emptySQL(columns) + ")"
	}
	return "(" + strings.Join(parts, " UNION ALL ") + ")"
}

// live returns the file f that picks the selected sources out of the segments
// p, and the columns that it fills or changes. For runs, those are the SQL
// form of trajectory.Role.Apply.
func (b *builder) live(table string) (path string, expressions map[string]string) {
	var err error
	defer func() { b.err = cmp.Or(b.err, err) }()
	expressions = map[string]string{"_file_": "f._file_", "run_id": "coalesce(f.job_id, p.run_id)"}
	if table != trajectory.Runs.Name {
		path, err = fileOf(b.sel, &liveRows, liveRowOf)
		return path, expressions
	}
	path, err = fileOf(b.sel, &roleRows, b.sel.roleRowOf)
	expressions["origin"], expressions["path"] = "f.origin", "f._file_"
	if states := b.sel.states; states[0].File == "." {
		expressions["path"] = Quote(states[0].Path())
	}
	if !b.sel.hasRoles {
		return path, expressions
	}
	for _, name := range []string{"task_name", "task_id", "trial_name"} {
		expressions[name] = fmt.Sprintf("coalesce(f.%s, p.%[1]s)", name)
	}
	for _, name := range []string{"agent_model_name", "model"} {
		expressions[name] = fmt.Sprintf("coalesce(p.%s, f.%[1]s)", name)
	}
	for _, name := range []string{"reward", "rewards", "error", "error_message"} {
		expressions[name] = fmt.Sprintf("CASE WHEN f.main IS NULL THEN p.%s WHEN f.main = p.ordinal THEN f.%[1]s END", name)
	}
	for _, name := range []string{"started_at", "finished_at"} {
		expressions[name] = fmt.Sprintf("coalesce(p.%s, CASE WHEN f.main = p.ordinal THEN f.%[1]s END)", name)
	}
	const unmarked = "f.main <> p.ordinal AND NOT p.is_subagent AND NOT p.is_continuation"
	expressions["is_subagent"] = "CASE WHEN " + unmarked + " THEN NOT f.continues ELSE p.is_subagent END"
	expressions["is_continuation"] = "CASE WHEN " + unmarked + " THEN f.continues ELSE p.is_continuation END"
	expressions["parent_session_id"] = "coalesce(p.parent_session_id, CASE WHEN f.main <> p.ordinal THEN f.parent_session_id END)"
	expressions["title"] = "CASE WHEN p.own_title THEN p.title ELSE coalesce(f.task_name, p.title) END"
	return path, expressions
}

func (b *builder) trajectories() string {
	runs := b.scanOf(trajectoriesTable, trajectory.Runs.Columns)
	from := b.stored(trajectory.Runs.Name, runs.with("document_id")) + " r"
	expressions := map[string]string{}
	for _, list := range []struct{ name, table, column, order string }{
		{"step_ids", trajectory.Steps.Name, "step_id", "turn_ordinal"},
		{"step_sources", trajectory.Steps.Name, "source", "turn_ordinal"},
		{"tool_names", trajectory.ToolCalls.Name, "function_name", "step_id, call_index"},
	} {
		columns := Columns(trajectoriesTable)
		c := columns[slices.IndexFunc(columns, func(c trajectory.Column) bool { return c.Name == list.name })]
		if expressions[c.Name] = null(c); !b.reads(trajectoriesTable, c.Name) {
			continue
		}
		rows := b.stored(list.table, runs.keysOnly().with("document_id", list.column).with(strings.Split(list.order, ", ")...))
		expressions[c.Name] = fmt.Sprintf("coalesce(%s.items, []::%s)", c.Name, c.Type)
		from += fmt.Sprintf(" LEFT JOIN (SELECT source_id, document_id, list(%s ORDER BY %s) AS items FROM %s GROUP BY 1, 2) %s"+
			" USING (source_id, document_id)", list.column, list.order, rows, c.Name)
	}
	return "SELECT " + selectList(Columns(trajectoriesTable), "r.", expressions) + " FROM " + from
}

// usageSQL bills each model call once. Few ids repeat, so those are found
// first, by hash, and only their steps are ranked.
const usageSQL = `WITH
r AS MATERIALIZED (SELECT source_id, _file_, {run columns} FROM {runs}),
s AS NOT MATERIALIZED (SELECT source_id, {step columns} FROM {steps}
	WHERE coalesce(input_tokens, output_tokens, cached_tokens, cache_write_tokens) IS NOT NULL OR cost_usd IS NOT NULL),
repeated AS MATERIALIZED (SELECT hash(response_id) AS id FROM s WHERE response_id IS NOT NULL GROUP BY 1 HAVING count(*) > 1),
calls AS NOT MATERIALIZED (SELECT r._file_, r.document_id, r.session_id, s.step_id, s.response_id, s."timestamp", r.format,
	coalesce(s.model, r.model) AS model, r.project, coalesce(s.git_branch, r.git_branch) AS git_branch, r.is_subagent,
	s.input_tokens, s.output_tokens, s.cached_tokens, s.cache_write_tokens, s.cost_usd, s.long_cache_write_tokens,
	r.finished_at, r.origin
	FROM s JOIN r USING (source_id, document_id))
SELECT {columns} FROM (
	SELECT * FROM calls ANTI JOIN repeated ON hash(response_id) = id AND response_id IS NOT NULL
	UNION ALL
	SELECT * FROM calls SEMI JOIN repeated ON hash(response_id) = id WHERE response_id IS NOT NULL
	QUALIFY row_number() OVER (PARTITION BY response_id, model, input_tokens
		ORDER BY output_tokens DESC NULLS LAST, finished_at NULLS LAST, origin, _file_, document_id, step_id) = 1
	UNION ALL
	SELECT _file_, document_id, session_id, NULL, NULL, started_at, format, model, project, git_branch, is_subagent,
		if(tokens_from_totals, input_tokens, NULL), if(tokens_from_totals, output_tokens, NULL),
		if(tokens_from_totals, cached_tokens, NULL), if(tokens_from_totals, cache_write_tokens, NULL),
		if(cost_from_totals, cost_usd, NULL), NULL, finished_at, origin
	FROM r WHERE tokens_from_totals OR cost_from_totals
) {prices}`

func (b *builder) usage() string {
	both := []string{"document_id", "model", "git_branch", "input_tokens", "output_tokens", "cached_tokens", "cache_write_tokens", "cost_usd"}
	runs := storeScan{}.with(both...).with("session_id", "format", "project", "is_subagent", "started_at", "finished_at",
		"origin", "tokens_from_totals", "cost_from_totals")
	steps := storeScan{}.with(both...).with("step_id", "response_id", "timestamp", "long_cache_write_tokens")
	columns := Columns(usageTable)
	estimate := columns[len(columns)-1]
	join, cost := "", null(estimate)
	if b.reads(usageTable, estimate.Name) {
		join, cost = b.prices().SQL()
	}
	return strings.NewReplacer(
		"{runs}", b.stored(trajectory.Runs.Name, runs), "{run columns}", runs.list(),
		"{steps}", b.stored(trajectory.Steps.Name, steps), "{step columns}", steps.list(),
		"{columns}", selectList(columns, "", map[string]string{estimate.Name: cost}), "{prices}", join,
	).Replace(usageSQL)
}
