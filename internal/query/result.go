package query

import (
	"context"
	"errors"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"chronicle/internal/duck"
)

// Column is a result's column: its name and its SQL type.
type Column = duck.Column

// Result streams the rows of a statement. It is not safe for concurrent use.
type Result struct {
	Columns []Column
	Notes   Notes

	ctx     context.Context
	session *Session
	sql     string
	binding *binding
	rows    *duck.Rows
	clock   clock

	row     []jsontext.Value
	pending [][]jsontext.Value
	done    bool
	err     error
}

// Next moves to the next row, and reports false at the end or after an error.
func (r *Result) Next() bool {
	if len(r.pending) == 0 && !r.done {
		err := r.clock.run(r.ctx, func(ctx context.Context) (err error) {
			r.pending, err = r.rows.Fetch(ctx)
			return err
		})
		r.done, r.err = len(r.pending) == 0, r.session.classify(r.sql, err)
		if r.binding.repair(err) {
			r.err = errors.New("cached rows were damaged and have been dropped; run the statement again")
		}
	}
	if len(r.pending) == 0 {
		return false
	}
	r.row, r.pending = r.pending[0], r.pending[1:]
	return true
}

// Row returns the current row as JSON values, which stay valid.
func (r *Result) Row() []jsontext.Value { return r.row }

// Err returns what ended the rows early, or nil.
func (r *Result) Err() error { return r.err }

// Close stops the statement. It may be called more than once.
func (r *Result) Close() {
	r.rows.Close()
	r.binding.close()
	r.pending, r.done = nil, true
}

// Collect runs a statement and decodes each row, as a JSON object, into a T.
func Collect[T any](ctx context.Context, s *Session, req Request) ([]T, Notes, error) {
	result, err := s.Query(ctx, req)
	if err != nil {
		return nil, Notes{}, err
	}
	defer result.Close()
	all := []T{}
	var object []byte
	for result.Next() {
		object = append(object[:0], '{')
		for i, value := range result.Row() {
			if i > 0 {
				object = append(object, ',')
			}
			object, _ = jsontext.AppendQuote(object, result.Columns[i].Name)
			object = append(append(object, ':'), value...)
		}
		var row T
		if err := json.Unmarshal(append(object, '}'), &row, jsontext.AllowDuplicateNames(true)); err != nil {
			return nil, result.Notes, err
		}
		all = append(all, row)
	}
	return all, result.Notes, result.Err()
}

// Names returns the names of the columns.
func (r *Result) Names() []string {
	names := make([]string, len(r.Columns))
	for i, c := range r.Columns {
		names[i] = c.Name
	}
	return names
}
