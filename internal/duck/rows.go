package duck

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	duckdb "github.com/duckdb/duckdb-go-bindings"
	"github.com/go-json-experiment/json/jsontext"
)

// Column describes one column of a result.
type Column struct {
	Name string `json:"name"`
	// Type is the SQL type, without its parameters or members.
	Type string `json:"type"`
}

// Rows is a running statement. Its values are JSON: numbers stay exact, JSON
// columns nest, and times are RFC 3339.
type Rows struct {
	Columns []Column

	conn      *Conn
	statement duckdb.PreparedStatement
	result    duckdb.Result
	types     []valueType
	zone      *time.Location
	wrapped   bool
}

// Query starts one statement, whose times are shown in zone.
func (c *Conn) Query(ctx context.Context, sql string, zone *time.Location) (*Rows, error) {
	r := &Rows{conn: c, zone: zone}
	if err := r.start(ctx, sql); err != nil {
		r.Close()
		return nil, r.located(err)
	}
	return r, nil
}

// located drops an error's offset if that is not in the caller's SQL.
func (r *Rows) located(err error) error {
	if e, ok := errors.AsType[*Error](err); ok && r.wrapped {
		e.Offset = -1
	}
	return err
}

func (r *Rows) start(ctx context.Context, sql string) (err error) {
	if r.statement, err = r.conn.prepare(ctx, sql); err != nil {
		return err
	}
	if casts, needed := r.describe(); needed {
		r.wrapped = true
		// DuckDB spells out the types that are too rare to convert here.
		duckdb.DestroyPrepare(&r.statement)
		wrapped := fmt.Sprintf("SELECT %s FROM query(%s)", strings.Join(casts, ", "), Quote(sql))
		if r.statement, err = r.conn.prepare(ctx, wrapped); err != nil {
			return err
		}
	}
	err = r.conn.call(ctx, func() error {
		var pending duckdb.PendingResult
		defer duckdb.DestroyPending(&pending)
		//nolint:staticcheck // Deprecated, but the only call in these bindings that streams.
		if duckdb.PendingPreparedStreaming(r.statement, &pending) == duckdb.StateError {
			return errorOf(duckdb.PendingError(pending))
		}
		if duckdb.ExecutePending(pending, &r.result) == duckdb.StateError {
			return errorOf(duckdb.ResultError(&r.result))
		}
		return nil
	})
	if err != nil {
		return err
	}
	for i := range duckdb.ColumnCount(&r.result) {
		t := typeOf(duckdb.ColumnLogicalType(&r.result, i))
		if !t.convertible() || len(r.types) == len(r.Columns) {
			return fmt.Errorf("column %d of the result changed its type to %s", i+1, t.name())
		}
		r.types = append(r.types, t)
	}
	return nil
}

// describe fills r.Columns, and returns a select list that makes every column
// convertible, and whether any is not yet.
func (r *Rows) describe() (casts []string, needed bool) {
	for i := range duckdb.PreparedStatementColumnCount(r.statement) {
		t := typeOf(duckdb.PreparedStatementColumnLogicalType(r.statement, i))
		r.Columns = append(r.Columns, Column{duckdb.PreparedStatementColumnName(r.statement, i), t.name()})
		cast := "#%d"
		if !t.convertible() {
			cast, needed = "#%d::VARCHAR", true
			if t.nested() {
				cast = "to_json(#%d)"
			}
		}
		casts = append(casts, fmt.Sprintf(cast, i+1))
	}
	return casts, needed
}

// Fetch returns the next rows, or none at the end.
func (r *Rows) Fetch(ctx context.Context) ([][]jsontext.Value, error) {
	var chunk duckdb.DataChunk
	defer duckdb.DestroyDataChunk(&chunk)
	err := r.conn.call(ctx, func() error {
		if chunk = duckdb.FetchChunk(r.result); chunk.Ptr == nil {
			if message := duckdb.ResultError(&r.result); message != "" {
				return errorOf(message)
			}
		}
		return nil
	})
	if err != nil || chunk.Ptr == nil {
		return nil, r.located(err)
	}
	width, height := len(r.types), int(duckdb.DataChunkGetSize(chunk))
	values := make([]jsontext.Value, width*height)
	var buffer []byte
	for column, t := range r.types {
		v := newVector(duckdb.DataChunkGetVector(chunk, duckdb.IdxT(column)), t, r.zone)
		for row := range height {
			// Values share blocks, and a full block is left behind, not copied.
			if cap(buffer) < 256 {
				buffer = make([]byte, 0, 16<<10)
			}
			buffer = v.appendJSON(buffer, uint64(row))
			values[row*width+column] = buffer[:len(buffer):len(buffer)]
			buffer = buffer[len(buffer):]
		}
	}
	rows := make([][]jsontext.Value, height)
	for row := range rows {
		rows[row] = values[row*width : (row+1)*width : (row+1)*width]
	}
	return rows, nil
}

// All fetches the remaining rows and closes r.
func (r *Rows) All(ctx context.Context) (all [][]jsontext.Value, err error) {
	defer r.Close()
	for {
		rows, err := r.Fetch(ctx)
		if len(rows) == 0 {
			return all, err
		}
		all = append(all, rows...)
	}
}

// Close stops the statement.
func (r *Rows) Close() {
	duckdb.DestroyResult(&r.result)
	duckdb.DestroyPrepare(&r.statement)
}
