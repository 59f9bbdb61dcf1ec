package query

import (
	"chronicle/internal/snapshot"
	"chronicle/internal/trajectory"
)

// SourceCells returns a source's row of the table sources.
func SourceCells(s *snapshot.State) []trajectory.Cell {
	row, _ := sourceRowOf(s)
	cells := make([]trajectory.Cell, len(sourceRows.Columns))
	for i := range cells {
		cells[i] = sourceRows.Get(&row, i)
	}
	return cells
}
