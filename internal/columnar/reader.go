package columnar

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"

	"chronicle/internal/trajectory"
)

// Read passes the rows of a Parquet file to yield, in order and in batches
// that are valid only during the call; their strings stay valid. Columns match
// by name. Those that the file lacks, or that are not among columns (nil for
// all), stay zero.
func Read[T any](r io.ReaderAt, size int64, table *trajectory.Table[T], columns []string, yield func([]T) error) error {
	file, err := parquet.OpenFile(r, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return err
	}
	for _, group := range file.RowGroups() {
		rows := make([]T, group.NumRows())
		for i, c := range table.Columns {
			leaf, ok := file.Schema().Lookup(c.Name)
			if !ok || (columns != nil && !slices.Contains(columns, c.Name)) {
				continue
			}
			if err := readColumn(group.ColumnChunks()[leaf.ColumnIndex], table, i, rows); err != nil {
				return fmt.Errorf("column %s: %w", c.Name, err)
			}
		}
		if err := yield(rows); err != nil {
			return err
		}
	}
	return nil
}

func readColumn[T any](chunk parquet.ColumnChunk, table *trajectory.Table[T], column int, rows []T) (err error) {
	reader := parquet.NewColumnChunkValueReader(chunk)
	defer func() { err = errors.Join(err, reader.Close()) }()
	return readValues(reader, table, column, rows)
}

func readValues[T any](reader parquet.ValueReader, table *trajectory.Table[T], column int, rows []T) error {
	values := make([]parquet.Value, min(len(rows), 1024))
	for len(rows) > 0 {
		n, err := reader.ReadValues(values[:min(len(values), len(rows))])
		for i, v := range values[:n] {
			table.Set(&rows[i], column, cellOf(v))
		}
		rows = rows[n:]
		if errors.Is(err, io.EOF) && len(rows) > 0 {
			return io.ErrUnexpectedEOF
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
	}
	return nil
}

func cellOf(v parquet.Value) trajectory.Cell {
	cell := trajectory.Cell{Valid: !v.IsNull()}
	switch v.Kind() {
	case parquet.ByteArray:
		cell.Text = string(v.ByteArray())
	case parquet.Double:
		cell.Float = v.Double()
	case parquet.Int64:
		cell.Int = v.Int64()
	case parquet.Boolean:
		if v.Boolean() {
			cell.Int = 1
		}
	}
	return cell
}
