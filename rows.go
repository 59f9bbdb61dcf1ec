package chronicle

import (
	"reflect"

	"github.com/go-json-experiment/json"

	"chronicle/internal/fault"
	"chronicle/internal/query"
)

// Rows streams the result of a query. It is not safe for concurrent use.
type Rows struct {
	result  *query.Result
	release func()
}

// Columns returns the names of the columns.
func (r *Rows) Columns() []string { return r.result.Names() }

// Next moves to the next row. At the end or after an error it closes the Rows
// and reports false.
func (r *Rows) Next() bool {
	more := r.result.Next()
	if !more {
		r.Close()
	}
	return more
}

// Scan decodes the row's values, as JSON, into one pointer a column. An unknown
// figure is NULL, which must not pass for 0: it needs a pointer to something
// that can be nil.
func (r *Rows) Scan(dest ...any) error {
	row := r.result.Row()
	if len(dest) != len(row) {
		return fault.Invalid.Errorf("Scan got %d destinations for a row of %d values", len(dest), len(row))
	}
	for i, value := range row {
		name := r.result.Columns[i].Name
		if err := json.Unmarshal(value, dest[i]); err != nil {
			return fault.Invalid.Errorf("column %s: %w", name, err)
		}
		if value.Kind() == 'n' {
			switch target := reflect.TypeOf(dest[i]).Elem(); target.Kind() {
			case reflect.Pointer, reflect.Interface, reflect.Slice, reflect.Map:
			default:
				return fault.Invalid.Errorf("column %s is NULL, which a %s cannot hold; scan into a *%[2]s", name, target)
			}
		}
	}
	return nil
}

// Err returns what ended the rows early, or nil.
func (r *Rows) Err() error { return r.result.Err() }

// Incomplete reports whether the answer lacks sources that could not be read.
func (r *Rows) Incomplete() bool { return r.result.Notes.Incomplete() }

// Notes tells of the sources that failed, were damaged or were skipped.
func (r *Rows) Notes() []string { return r.result.Notes.Lines() }

// Close stops the query. It may be called more than once.
func (r *Rows) Close() {
	r.result.Close()
	r.release()
}
