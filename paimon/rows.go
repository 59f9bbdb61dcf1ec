package paimon

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"time"

	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// Row holds a value for each field of a schema: nil, or a string, int64,
// float64, bool or time.Time.
type Row []any

// Rows reads every row of the snapshot, holding one data file in memory at a
// time. Engines that want columns or ranges should read Files themselves.
func (s *Scan) Rows(ctx context.Context) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		files, err := s.Files(ctx)
		for i := 0; err == nil && i < len(files); i++ {
			var rows []Row
			rows, err = s.table.readRows(ctx, files[i])
			for _, row := range rows {
				if !yield(row, nil) {
					return
				}
			}
		}
		if err != nil {
			yield(nil, err)
		}
	}
}

func (t *Table) readRows(ctx context.Context, f DataFile) ([]Row, error) {
	data, err := t.read(ctx, dataDir+"/"+f.Name, f.Size, 0, -1)
	if err != nil {
		return nil, err
	}
	file, err := parquet.OpenFile(bytes.NewReader(data), int64(len(data)))
	if err != nil || file.NumRows() != f.Rows {
		return nil, fmt.Errorf("%s is %w: no Parquet file of %d rows (%v)", t.DataLocation(f), ErrCorrupt, f.Rows, err)
	}
	rows := make([]Row, f.Rows)
	for r := range rows {
		rows[r] = make(Row, len(f.current.Fields))
	}
	for i, field := range f.current.Fields {
		own, ok := f.written.fieldByID(field.ID)
		switch {
		case kindOf(field.Type) == kindUnknown:
			return nil, unsupported("the type of column %s, %s", field.Name, field.Type)
		case !ok:
			continue
		case kindOf(own.Type) != kindOf(field.Type):
			return nil, unsupported("the change of column %s from %s to %s", field.Name, own.Type, field.Type)
		}
		if err := readColumn(file, own, i, rows); err != nil {
			return nil, fmt.Errorf("%s, column %s: %w", t.DataLocation(f), own.Name, err)
		}
	}
	return rows, nil
}

func readColumn(file *parquet.File, field Field, i int, rows []Row) error {
	leaf, ok := file.Schema().Lookup(field.Name)
	if !ok {
		return ErrCorrupt
	}
	convert, err := converter(kindOf(field.Type), leaf.Node.Type())
	if err != nil {
		return err
	}
	values := make([]parquet.Value, 1024)
	for _, group := range file.RowGroups() {
		reader := parquet.NewColumnChunkValueReader(group.ColumnChunks()[leaf.ColumnIndex])
		for err = nil; err == nil; {
			var n int
			n, err = reader.ReadValues(values)
			if n > len(rows) {
				return ErrCorrupt
			}
			for r, v := range values[:n] {
				if !v.IsNull() {
					rows[r][i] = convert(v)
				}
			}
			rows = rows[n:]
		}
		if _ = reader.Close(); !errors.Is(err, io.EOF) {
			return fmt.Errorf("%w: %v", ErrCorrupt, err)
		}
	}
	if len(rows) > 0 {
		return ErrCorrupt
	}
	return nil
}

func converter(k kind, stored parquet.Type) (func(parquet.Value) any, error) {
	switch physical := stored.Kind(); {
	case k == kindString && physical == parquet.ByteArray:
		return func(v parquet.Value) any { return string(v.ByteArray()) }, nil
	case k == kindLong && physical == parquet.Int64:
		return func(v parquet.Value) any { return v.Int64() }, nil
	case k == kindInt && physical == parquet.Int32:
		return func(v parquet.Value) any { return int64(v.Int32()) }, nil
	case k == kindDouble && physical == parquet.Double:
		return func(v parquet.Value) any { return v.Double() }, nil
	case k == kindFloat && physical == parquet.Float:
		return func(v parquet.Value) any { return float64(v.Float()) }, nil
	case k == kindBool && physical == parquet.Boolean:
		return func(v parquet.Value) any { return v.Boolean() }, nil
	}
	if logical := stored.LogicalType(); logical != nil && (k == kindMillis || k == kindMicros) {
		if timestamp, ok := logical.Value.(*format.TimestampType); ok {
			perSecond := int64(time.Second / timestamp.Unit.Value.Duration())
			return func(v parquet.Value) any {
				return time.Unix(v.Int64()/perSecond, v.Int64()%perSecond*(1e9/perSecond)).UTC()
			}, nil
		}
	}
	return nil, unsupported("values stored as %s", stored)
}

// Create makes an empty table.
func (t *Table) Create(ctx context.Context, fields []Field) error {
	return t.PublishSchema(ctx, NewSchema(fields))
}

// Append commits rows as one data file, with the table's newest schema. If
// another commit comes first, it fails with location.ErrConflict and adds nothing.
func (t *Table) Append(ctx context.Context, rows []Row) (*Snapshot, error) {
	snapshot, schema, err := t.Latest(ctx)
	if err != nil {
		return nil, err
	}
	if err := schema.check(); err != nil {
		return nil, err
	}
	data, stats, err := encodeRows(schema, rows)
	if err != nil {
		return nil, err
	}
	file, err := t.PutData(ctx, "", bytes.NewReader(data), int64(len(data)), int64(len(rows)), stats)
	if err != nil {
		return nil, err
	}
	prepared, err := t.NewScan(snapshot, schema).Prepare(ctx, Change{Kind: Append, User: uuid.NewString(), Add: []DataFile{file}})
	if err != nil {
		return nil, err
	}
	if err := t.Publish(ctx, prepared.Snapshot); err != nil {
		return nil, err
	}
	return prepared.Snapshot, nil
}

func encodeRows(schema *Schema, rows []Row) ([]byte, []ColumnStats, error) {
	nodes := map[Type]parquet.Node{
		String: parquet.String(), BigInt: parquet.Int(64), Double: parquet.Leaf(parquet.DoubleType),
		Boolean: parquet.Leaf(parquet.BooleanType), Timestamp: parquet.Timestamp(parquet.Microsecond),
	}
	group := parquet.Group{}
	for _, field := range schema.Fields {
		node, ok := nodes[field.Type.Nullable()]
		if !ok {
			return nil, nil, unsupported("writing column %s, a %s", field.Name, field.Type)
		}
		if field.Type == field.Type.Nullable() {
			node = parquet.Optional(node)
		}
		group[field.Name] = parquet.FieldID(node, field.ID)
	}
	var file bytes.Buffer
	w := parquet.NewWriter(&file, parquet.NewSchema("table", group), parquet.Compression(&parquet.Zstd))
	var all []ColumnStats
	for i, field := range schema.Fields {
		leaf, _ := w.Schema().Lookup(field.Name)
		stats, values := ColumnStats{Name: field.Name}, make([]parquet.Value, len(rows))
		for r, row := range rows {
			if len(row) != len(schema.Fields) {
				return nil, nil, fmt.Errorf("row %d has %d values for %d columns", r, len(row), len(schema.Fields))
			}
			value, ok := parquetValue(row[i], field.Type)
			if !ok {
				return nil, nil, fmt.Errorf("row %d: column %s, a %s, cannot hold %#v", r, field.Name, field.Type, row[i])
			}
			if stats.add(row[i]); row[i] != nil {
				values[r] = value.Level(0, leaf.MaxDefinitionLevel, leaf.ColumnIndex)
			}
		}
		if _, err := w.ColumnWriters()[leaf.ColumnIndex].WriteRowValues(values); err != nil {
			return nil, nil, err
		}
		// pypaimon's filters fail on the bounds of a time, and NaN has no order.
		if low, _ := stats.Min.(float64); field.Type.Nullable() != Timestamp && !math.IsNaN(low) {
			all = append(all, stats)
		}
	}
	err := w.Close()
	return file.Bytes(), all, err
}

func parquetValue(value any, t Type) (parquet.Value, bool) {
	switch v := value.(type) {
	case nil:
		return parquet.Value{}, t == t.Nullable()
	case string:
		return parquet.ByteArrayValue([]byte(v)), t.Nullable() == String
	case int64:
		return parquet.Int64Value(v), t.Nullable() == BigInt
	case float64:
		return parquet.DoubleValue(v), t.Nullable() == Double
	case bool:
		return parquet.BooleanValue(v), t.Nullable() == Boolean
	case time.Time:
		return parquet.Int64Value(v.UnixMicro()), t.Nullable() == Timestamp
	}
	return parquet.Value{}, false
}

func (s *ColumnStats) add(value any) {
	if value == nil {
		s.Nulls++
		return
	}
	if s.Min == nil || less(value, s.Min) {
		s.Min = value
	}
	if s.Max == nil || less(s.Max, value) {
		s.Max = value
	}
}

// less orders two values of one type. NaN comes first.
func less(a, b any) bool {
	switch a := a.(type) {
	case string:
		return a < b.(string)
	case int64:
		return a < b.(int64)
	case float64:
		return cmp.Less(a, b.(float64))
	case bool:
		return !a && b.(bool)
	}
	return a.(time.Time).Before(b.(time.Time))
}
