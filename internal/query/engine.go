package query

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json"

	"chronicle/internal/duck"
)

// engine is a DuckDB instance. Its catalog holds only views, each of which
// runs the SQL in a variable of its own name. Variables belong to a connection,
// so concurrent statements each see their own pruned tables.
type engine struct {
	open func() (*duck.DB, error)
	// broken is set after an error that leaves DuckDB unusable.
	broken atomic.Bool

	mu sync.Mutex
	// dirs are the folders that it may read, once it is confined.
	dirs  []string
	views map[string]bool
}

func newEngine(opts Options) *engine {
	memory := "25%"
	if opts.MemoryLimit > 0 {
		memory = fmt.Sprintf("%dB", opts.MemoryLimit)
	}
	return &engine{views: map[string]bool{}, open: sync.OnceValues(func() (*duck.DB, error) {
		return duck.Open(map[string]string{
			"autoinstall_known_extensions": "false",
			"autoload_known_extensions":    "false",
			"allow_community_extensions":   "false",
			"allow_persistent_secrets":     "false",
			"memory_limit":                 memory,
			// The files are in the page cache already.
			"enable_external_file_cache": "false",
		})
	})}
}

func (e *engine) Close() {
	if db, err := e.open(); err == nil {
		db.Close()
	}
}

func (e *engine) connect() (*duck.Conn, error) {
	db, err := e.open()
	if err != nil {
		return nil, err
	}
	return db.Connect()
}

// parse returns DuckDB's parse tree of sql. It binds nothing.
func (e *engine) parse(ctx context.Context, sql string) ([]byte, error) {
	conn, err := e.connect()
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	rows, err := conn.Query(ctx, "SELECT json_serialize_sql("+Quote(sql)+", skip_null := true, skip_empty := true)::VARCHAR", nil)
	if err != nil {
		return nil, err
	}
	all, err := rows.All(ctx)
	if err != nil {
		return nil, err
	}
	var tree string
	err = json.Unmarshal(all[0][0], &tree)
	return []byte(tree), err
}

// confine limits the engine to dirs, the first of which takes its spill, and
// locks its settings. It reports false if it is already confined to others.
// DuckDB leaves those folders writable, so this only backs up the gate.
func (e *engine) confine(ctx context.Context, dirs []string, zone string) (bool, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.dirs != nil {
		return !slices.ContainsFunc(dirs, func(dir string) bool { return !slices.Contains(e.dirs, dir) }), nil
	}
	conn, err := e.connect()
	if err != nil {
		return false, err
	}
	defer conn.Close()
	var allowed []string
	for _, dir := range dirs {
		// DuckDB checks both the pattern that it is given and the file that matches.
		allowed = append(allowed, Quote(dir+string(os.PathSeparator)), Quote(escapeGlob(dir)+string(os.PathSeparator)))
	}
	spill := filepath.Join(dirs[0], fmt.Sprintf("spill-%p", e))
	sql := fmt.Sprintf("SET temp_directory = %s; SET allowed_directories = [%s];", Quote(spill), strings.Join(allowed, ", "))
	if zone != "" {
		sql += "SET GLOBAL TimeZone = " + Quote(zone) + ";"
	}
	if err := conn.Exec(context.WithoutCancel(ctx), sql+"SET enable_external_access = false; SET lock_configuration = true"); err != nil {
		e.broken.Store(true)
		return false, err
	}
	e.dirs = dirs
	return true, nil
}

// view is a table of a mount, as one statement sees it.
type view struct {
	mount, table, sql string
	// listed says that the statement reads its columns from the catalog, which
	// holds those that a view had when it was created.
	listed bool
}

// bind returns a connection on which views are defined.
func (e *engine) bind(ctx context.Context, views []view, defaultMount string) (*duck.Conn, error) {
	conn, err := e.connect()
	if err != nil {
		return nil, err
	}
	if err := e.define(ctx, conn, views, defaultMount); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

func (e *engine) define(ctx context.Context, conn *duck.Conn, views []view, defaultMount string) error {
	var create, set strings.Builder
	e.mu.Lock()
	defer e.mu.Unlock()
	var created []string
	for _, v := range views {
		name, variable := QuoteIdent(v.mount)+"."+QuoteIdent(v.table), v.mount+"."+v.table
		if !e.views[variable] || v.listed {
			shape := "SELECT 1" // creating a view binds it, which is quickest while it is empty
			if v.listed {
				shape = v.sql
			}
			fmt.Fprintf(&create, "CREATE SCHEMA IF NOT EXISTS %s; SET VARIABLE %s = %s; CREATE OR REPLACE VIEW %s AS FROM query(getvariable(%s));",
				QuoteIdent(v.mount), QuoteIdent(variable), Quote(shape), name, Quote(variable))
			created = append(created, variable)
		}
		fmt.Fprintf(&set, "SET VARIABLE %s = %s;", QuoteIdent(variable), Quote(v.sql))
	}
	if slices.ContainsFunc(views, func(v view) bool { return v.mount == defaultMount }) {
		fmt.Fprintf(&set, "SET search_path = %s;", Quote(QuoteIdent(defaultMount)))
	}
	if set.Len() == 0 {
		return nil
	}
	if err := conn.Exec(ctx, create.String()+set.String()); err != nil {
		return err
	}
	for _, variable := range created {
		e.views[variable] = true
	}
	return nil
}

// parser returns the engine to parse with.
func (s *Session) parser() *engine {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.engine != nil && s.engine.broken.Load() {
		s.engine, s.retired = nil, append(s.retired, s.engine)
	}
	if s.engine == nil {
		s.engine = newEngine(s.opts)
	}
	return s.engine
}

// runner returns an engine that may read dirs and little else. A mount that is
// discovered late can need a new one.
func (s *Session) runner(ctx context.Context, dirs []string) (*engine, error) {
	for {
		e := s.parser()
		if ok, err := e.confine(ctx, dirs, s.opts.TimeZone); ok || err != nil {
			return e, err
		}
		e.broken.Store(true)
	}
}

// escapeGlob keeps read_parquet from taking a path for a pattern.
func escapeGlob(path string) string {
	return strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]").Replace(path)
}

func readParquet(paths ...string) string {
	quoted := make([]string, len(paths))
	for i, path := range paths {
		quoted[i] = Quote(escapeGlob(path))
	}
	return "read_parquet([" + strings.Join(quoted, ", ") + "], hive_partitioning = false)"
}
