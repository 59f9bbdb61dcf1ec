// Package query runs read-only SQL over a snapshot, in DuckDB.
//
// A statement is parsed and checked, its conditions prune the snapshot's
// sources, those that survive are opened, and only then is it bound, to views
// over their rows.
package query

import (
	"cmp"
	"context"
	"sync"
	"time"

	"chronicle/internal/catalog"
	"chronicle/internal/duck"
	"chronicle/internal/prices"
	"chronicle/internal/snapshot"
)

// DefaultTimeout is the default of Options.Timeout.
const DefaultTimeout = 5 * time.Minute

// DefaultMount is the name of a Dataset that was given none.
const DefaultMount = "dataset"

// Options configure a Session. The zero value has the default limits and no caches.
type Options struct {
	Snapshot snapshot.Options
	// MemoryLimit is the bytes beyond which SQL spills to disk. The default is
	// a quarter of RAM.
	MemoryLimit int64
	// Timeout bounds a statement's running time, not counting reading sources
	// or waiting for whoever takes its rows.
	Timeout time.Duration
	// TimeZone is an IANA name. The default is TZ, or the machine's.
	TimeZone string
	Prices   *prices.Table
	// Narrow lets a literal prefix of _file_ narrow the listing. The snapshot
	// then covers only that, so the Session must run a single statement.
	Narrow bool
	// Whole says that the statement reads all of every mount, so that they are
	// listed while DuckDB starts.
	Whole bool
}

// Session is one snapshot and the DuckDB that queries it. It is safe for
// concurrent use.
type Session struct {
	mounts []catalog.Mount
	opts   Options
	zone   *time.Location
	// err is why nothing can run.
	err error

	mu       sync.Mutex
	snapshot *snapshot.Snapshot
	// shown is set once the snapshot has been seen, after which it stays.
	shown  bool
	engine *engine
	whole  map[*snapshot.Mount]*selection
	// retired are the engines and snapshots that were replaced.
	retired []interface{ Close() }
}

// NewSession returns a session over mounts. It reads nothing and starts nothing.
func NewSession(mounts []catalog.Mount, opts Options) *Session {
	opts.Timeout = cmp.Or(opts.Timeout, DefaultTimeout)
	if opts.TimeZone == "" {
		opts.TimeZone, _ = LocalZone()
	}
	s := &Session{
		mounts: mounts, opts: opts, zone: time.Local, err: snapshot.CheckNames(mounts),
		snapshot: snapshot.New(mounts, opts.Snapshot), whole: map[*snapshot.Mount]*selection{},
	}
	if opts.TimeZone != "" && s.err == nil {
		s.zone, s.err = loadZone(opts.TimeZone)
	}
	return s
}

// Mounts returns the session's mounts.
func (s *Session) Mounts() []catalog.Mount { return s.mounts }

// Zone is the time zone in which days are cut and times are shown.
func (s *Session) Zone() *time.Location { return s.zone }

// Prices is the table behind estimated_cost_usd.
func (s *Session) Prices() *prices.Table {
	if s.opts.Prices == nil {
		return prices.Default()
	}
	return s.opts.Prices
}

// Snapshot returns the snapshot, with whatever has been discovered so far.
func (s *Session) Snapshot() *snapshot.Snapshot {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.snapshot
}

// Pin discovers every mount now. Otherwise a mount is discovered by the first
// statement that reads it.
func (s *Session) Pin(ctx context.Context) (*snapshot.Snapshot, error) {
	if s.err != nil {
		return nil, s.err
	}
	snap := s.show()
	return snap, snap.Discover(ctx)
}

func (s *Session) show() *snapshot.Snapshot {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shown = true
	return s.snapshot
}

// renew replaces old by a new snapshot, unless anyone has seen it.
func (s *Session) renew(old *snapshot.Snapshot) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.snapshot == old && !s.shown {
		s.snapshot, s.retired = snapshot.New(s.mounts, s.opts.Snapshot), append(s.retired, old)
	}
	return s.snapshot != old
}

// Close frees everything. Every Result must have been closed.
func (s *Session) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.engine != nil {
		s.engine.Close()
	}
	for _, retired := range s.retired {
		retired.Close()
	}
	s.snapshot.Close()
	s.engine, s.retired = nil, nil
}

// Quote returns text as a SQL literal.
func Quote(text string) string { return duck.Quote(text) }

// QuoteIdent returns name as a SQL identifier.
func QuoteIdent(name string) string { return duck.QuoteIdent(name) }
