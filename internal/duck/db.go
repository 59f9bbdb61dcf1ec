// Package duck drives DuckDB through its C API. The database/sql driver holds
// a whole result in memory, and rounds the numbers and reorders the keys of
// JSON values; this package streams rows and keeps them exact.
package duck

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	duckdb "github.com/duckdb/duckdb-go-bindings"
)

// DB is an in-memory database. It is safe for concurrent use.
type DB struct{ db duckdb.Database }

// Open starts a database with the given settings.
func Open(settings map[string]string) (*DB, error) {
	var config duckdb.Config
	defer duckdb.DestroyConfig(&config)
	if duckdb.CreateConfig(&config) == duckdb.StateError {
		return nil, errors.New("configure DuckDB")
	}
	duckdb.SetConfig(config, "errors_as_json", "true")
	for name, value := range settings {
		if duckdb.SetConfig(config, name, value) == duckdb.StateError {
			return nil, fmt.Errorf("DuckDB refuses %s=%s", name, value)
		}
	}
	var d DB
	var message string
	if duckdb.OpenExt("", &d.db, config, &message) == duckdb.StateError {
		return nil, fmt.Errorf("start DuckDB: %w", errorOf(message))
	}
	return &d, nil
}

// Close frees the database once its last connection is closed.
func (d *DB) Close() { duckdb.Close(&d.db) }

// Conn runs one statement at a time.
type Conn struct{ conn duckdb.Connection }

// Connect opens a connection, which has its own variables and search path.
func (d *DB) Connect() (*Conn, error) {
	var c Conn
	if duckdb.Connect(d.db, &c.conn) == duckdb.StateError {
		return nil, errors.New("connect to DuckDB")
	}
	return &c, nil
}

// Close closes the connection.
func (c *Conn) Close() { duckdb.Disconnect(&c.conn) }

// Exec runs statements and drops their results.
func (c *Conn) Exec(ctx context.Context, sql string) error {
	return c.call(ctx, func() error {
		var result duckdb.Result
		defer duckdb.DestroyResult(&result)
		if duckdb.Query(c.conn, sql, &result) == duckdb.StateError {
			return errorOf(duckdb.ResultError(&result))
		}
		return nil
	})
}

// Describe binds one statement without running it, and returns its columns.
func (c *Conn) Describe(ctx context.Context, sql string) (_ []Column, err error) {
	var r Rows
	defer r.Close()
	if r.statement, err = c.prepare(ctx, sql); err != nil {
		return nil, err
	}
	r.describe()
	return r.Columns, nil
}

// prepare returns a statement that must be destroyed even after an error.
func (c *Conn) prepare(ctx context.Context, sql string) (statement duckdb.PreparedStatement, err error) {
	err = c.call(ctx, func() error {
		if duckdb.Prepare(c.conn, sql, &statement) == duckdb.StateError {
			return errorOf(duckdb.PrepareError(statement))
		}
		return nil
	})
	return statement, err
}

// call runs work, interrupting it when ctx ends. DuckDB forgets an interrupt
// that comes between two phases of a statement, so it is repeated.
func (c *Conn) call(ctx context.Context, work func() error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	finished, stopped := make(chan struct{}), make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(stopped)
		for {
			duckdb.Interrupt(c.conn)
			select {
			case <-finished:
				return
			case <-time.After(10 * time.Millisecond):
			}
		}
	})
	err := work()
	close(finished)
	if !stop() {
		<-stopped
		return context.Cause(ctx)
	}
	return err
}

// Quote returns text as a SQL expression of type VARCHAR. Unless text holds a
// NUL, that is a plain literal.
func Quote(text string) string {
	literal := "'" + strings.ReplaceAll(text, "'", "''") + "'"
	if strings.ContainsRune(text, 0) {
		return "(" + strings.ReplaceAll(literal, "\x00", "' || chr(0) || '") + ")"
	}
	return literal
}

// QuoteIdent returns name as a SQL identifier.
func QuoteIdent(name string) string {
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}
