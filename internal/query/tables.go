package query

import (
	"slices"
	"sync"
	"time"

	"chronicle/internal/statement"
	"chronicle/internal/trajectory"
)

// The tables that are not stored as they are shown.
const (
	sourcesTable      = "sources"
	trajectoriesTable = "trajectories"
	usageTable        = "usage"
	recordsTable      = "records"
)

type sourceRow struct {
	File         string                `col:"_file_,text"`
	Kind         string                `col:"kind"`
	SnapshotRef  string                `col:"snapshot_ref,text"`
	SizeBytes    trajectory.Opt[int64] `col:"size_bytes"`
	LastModified time.Time             `col:"last_modified"`
	Format       string                `col:"format"`
	Status       string                `col:"status"`
	Error        string                `col:"error"`
	DamagedLines trajectory.Opt[int64] `col:"damaged_lines"`
}

// pinColumns is how many columns of sources are known without opening anything.
const pinColumns = 5

var sourceRows = trajectory.NewTable[sourceRow](sourcesTable)

type usageRow struct {
	File       string    `col:"_file_"`
	DocumentID string    `col:"document_id"`
	SessionID  string    `col:"session_id"`
	StepID     int64     `col:"step_id"`
	ResponseID string    `col:"response_id"`
	Timestamp  time.Time `col:"timestamp"`
	Format     string    `col:"format"`
	Model      string    `col:"model"`
	Project    string    `col:"project"`
	GitBranch  string    `col:"git_branch"`
	IsSubagent bool      `col:"is_subagent"`
	trajectory.Usage
	EstimatedCost trajectory.Opt[float64] `col:"estimated_cost_usd"`
}

type recordRow struct {
	File      string          `col:"_file_"`
	ID        string          `col:"id"`
	Timestamp string          `col:"timestamp"`
	Filename  string          `col:"filename"`
	Data      trajectory.JSON `col:"data"`
}

var fileColumn = trajectory.Column{Name: statement.FileColumn, Type: trajectory.TypeText}

// Tables returns the tables that every mount has, with their visible columns.
var Tables = sync.OnceValue(func() []statement.Table {
	shown := func(columns []trajectory.Column) []trajectory.Column {
		return slices.DeleteFunc(append([]trajectory.Column{fileColumn}, columns...), func(c trajectory.Column) bool { return c.Hidden })
	}
	return []statement.Table{
		{Name: sourcesTable, Columns: sourceRows.Columns},
		{Name: trajectory.Runs.Name, Columns: shown(trajectory.Runs.Columns)},
		{Name: trajectory.Steps.Name, Columns: shown(trajectory.Steps.Columns)},
		{Name: trajectory.ToolCalls.Name, Columns: shown(trajectory.ToolCalls.Columns)},
		{Name: trajectoriesTable, Columns: append(shown(trajectory.Runs.Columns),
			trajectory.Column{Name: "step_ids", Type: "BIGINT[]"},
			trajectory.Column{Name: "step_sources", Type: "VARCHAR[]"},
			trajectory.Column{Name: "tool_names", Type: "VARCHAR[]"})},
		{Name: usageTable, Columns: trajectory.NewTable[usageRow](usageTable).Columns},
		{Name: recordsTable, Columns: trajectory.NewTable[recordRow](recordsTable).Columns, Open: true},
	}
})

func columnsOf(table string) []trajectory.Column {
	return Tables()[slices.IndexFunc(Tables(), func(t statement.Table) bool { return t.Name == table })].Columns
}

// catalog says what a statement may name.
func (s *Session) catalog() statement.Catalog {
	c := statement.Catalog{Tables: Tables()}
	for _, m := range s.mounts {
		if c.Mounts = append(c.Mounts, m.Name); len(s.mounts) == 1 || m.Name == DefaultMount {
			c.Default = m.Name
		}
	}
	return c
}
