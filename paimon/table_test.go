package paimon

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"chronicle/cache"
	"chronicle/internal/testpeer"
	"chronicle/location"
)

var (
	fields = []Field{{Name: "name", Type: String}, {Name: "n", Type: BigInt}, {Name: "x", Type: Double}, {Name: "ok", Type: Boolean}, {Name: "at", Type: Timestamp}}
	tony   = Row{"Tony", int64(20), 0.5, true, time.Date(2026, 3, 1, 10, 0, 0, 5000, time.UTC)}
	long   = Row{"a name beyond a slot", int64(40), nil, false, nil}
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func tableIn(t *testing.T, dir string) *Table {
	loc, err := location.Parse(dir, location.Options{})
	check(t, err)
	return NewTable(loc)
}

// filled returns a table with a commit for each row.
func filled(t *testing.T, dir string, rows ...Row) *Table {
	table := tableIn(t, dir)
	check(t, table.Create(t.Context(), fields))
	for _, row := range rows {
		_, err := table.Append(t.Context(), []Row{row})
		check(t, err)
	}
	return table
}

func latest(t *testing.T, table *Table, options ...ScanOption) *Scan {
	snapshot, schema, err := table.Latest(t.Context())
	check(t, err)
	return table.NewScan(snapshot, schema, options...)
}

func wantRows(t *testing.T, scan *Scan, want ...Row) {
	t.Helper()
	var got []Row
	for row, err := range scan.Rows(t.Context()) {
		check(t, err)
		got = append(got, row)
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func wantStats(t *testing.T, scan *Scan, file int, want ColumnStats) {
	t.Helper()
	files, err := scan.Files(t.Context())
	check(t, err)
	if got, _ := files[file].Stats(want.Name); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestPypaimonAndWeReadEachOther(t *testing.T) {
	warehouse := t.TempDir()
	ours := filled(t, filepath.Join(warehouse, "db.db", "ours"), tony, long)
	testpeer.Run(t, ".", testpeer.Env(t, "CHRONICLE_TEST_PYTHON"), "testdata/peer.py", warehouse)
	wantRows(t, latest(t, ours), tony, long, Row{"guest", int64(7), nil, nil, nil})

	theirs := tableIn(t, filepath.Join(warehouse, "db.db", "theirs"))
	wantRows(t, latest(t, theirs), tony, long)
	wantStats(t, latest(t, theirs), 1, ColumnStats{"name", long[0], long[0], 0})
	wantStats(t, latest(t, theirs), 0, ColumnStats{"n", int64(20), int64(20), 0})

	_, err := latest(t, tableIn(t, filepath.Join(warehouse, "db.db", "keyed"))).Files(t.Context())
	if !errors.Is(err, ErrUnsupported) || !strings.Contains(err.Error(), "primary keys") {
		t.Errorf("a keyed table gave %v", err)
	}
}

func TestRefusalsNameTheFeature(t *testing.T) {
	table := filled(t, t.TempDir(), tony)
	for name, change := range map[string]func(*Schema){
		"partitions":       func(s *Schema) { s.PartitionKeys = []string{"name"} },
		"deletion vectors": func(s *Schema) { s.Options["deletion-vectors.enabled"] = "TRUE" },
		"data-evolution":   func(s *Schema) { s.Options["data-evolution.enabled"] = "true" },
		"orc manifests":    func(s *Schema) { s.Options["manifest.format"] = "orc" },
		"schema version 4": func(s *Schema) { s.Version = 4 },
		"column n":         func(s *Schema) { s.Fields[1].Type = `{"type":"ARRAY","element":"INT"}` },
	} {
		scan := latest(t, table)
		change(scan.schema)
		for _, err := range scan.Rows(t.Context()) {
			if !errors.Is(err, ErrUnsupported) || !strings.Contains(err.Error(), name) {
				t.Errorf("%s: got %v", name, err)
			}
		}
	}
}

func TestColumnsFollowTheirIDs(t *testing.T) {
	table := filled(t, t.TempDir(), tony)
	next := latest(t, table).schema.Evolve([]Field{{Name: "added", Type: String}, fields[1], fields[0]})
	next.Fields[2].Name = "renamed"
	check(t, table.PublishSchema(t.Context(), next))
	scan := latest(t, table)
	wantRows(t, scan, Row{nil, int64(20), "Tony"})
	wantStats(t, scan, 0, ColumnStats{"renamed", "Tony", "Tony", 0})
	wantStats(t, scan, 0, ColumnStats{"added", nil, nil, 1})
}

func TestManifestsAreMerged(t *testing.T) {
	var rows []Row
	for i := range mergeAt + 3 {
		rows = append(rows, Row{"r", int64(i), nil, nil, nil})
	}
	scan := latest(t, filled(t, t.TempDir(), rows...))
	wantRows(t, scan, rows...)
	if manifests, err := scan.manifests(t.Context()); err != nil || len(manifests) != 4 {
		t.Errorf("%d manifests, %v", len(manifests), err)
	}
}

func TestCachesSaveReads(t *testing.T) {
	table := filled(t, t.TempDir(), tony, long)
	const manifests = 4 // two lists and two data manifests
	bytes, entries := cache.NewLRU(1<<20), cache.NewLRU(1<<20)
	for _, c := range []struct {
		name    string
		options []ScanOption
		reads   int64
	}{
		{"no cache", []ScanOption{WithCache(nil)}, 64 * manifests},
		{"a cache too small", []ScanOption{WithCache(cache.NewRouter(nil))}, 64 * manifests},
		{"bytes", []ScanOption{WithCache(cache.NewLRU(1 << 20))}, manifests},
		{"both", []ScanOption{WithCache(bytes), WithEntryCache(entries)}, manifests},
	} {
		base := latest(t, table)
		var counters location.Counters
		var wg sync.WaitGroup
		for range 64 {
			wg.Go(func() {
				files, err := table.NewScan(base.snapshot, base.schema, c.options...).Files(location.WithCounters(t.Context(), &counters))
				if err != nil || len(files) != 2 {
					t.Errorf("%s: %d files, %v", c.name, len(files), err)
				}
			})
		}
		wg.Wait()
		if got := counters.Gets.Load(); got != c.reads {
			t.Errorf("%s: %d reads, want %d", c.name, got, c.reads)
		}
	}
	if bytes.Stats().Hits != 0 || entries.Stats().Hits != 63*manifests {
		t.Errorf("bytes %+v, entries %+v", bytes.Stats(), entries.Stats())
	}
}

func TestACorruptCacheChangesNoAnswer(t *testing.T) {
	table, c := filled(t, t.TempDir(), tony), cache.NewLRU(1<<20)
	scan := latest(t, table, WithCache(c), WithEntryCache(c))
	c.Put(cache.WholeFile(cache.Manifest, table.cacheURI("manifest/"+scan.snapshot.DeltaManifestList)), cache.Bytes("rubbish"))
	wantRows(t, scan, tony)
}

func TestMetadataCannotNameOtherFiles(t *testing.T) {
	scan := latest(t, filled(t, t.TempDir(), tony))
	scan.snapshot.BaseManifestList = "../schema/schema-0"
	if _, err := scan.Files(t.Context()); !errors.Is(err, ErrCorrupt) || !strings.Contains(err.Error(), "no file name") {
		t.Errorf("got %v", err)
	}
}

func TestExpireKeepsWhatIsRecentOrForeign(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	table := filled(t, dir, tony, long)
	before := latest(t, table)
	files, err := before.Files(ctx)
	check(t, err)
	foreign := filepath.Join(dir, dataDir, "data-6c0f6f0e-0000-4000-8000-000000000000-0.parquet")
	check(t, os.WriteFile(foreign, nil, 0o600))
	age := func() {
		all, _ := filepath.Glob(filepath.Join(dir, "*", "*"))
		for _, path := range all {
			check(t, os.Chtimes(path, time.Time{}, time.Now().Add(-2*time.Hour)))
		}
	}
	age()
	deletion := Change{Kind: Overwrite, Delete: files[:1]}
	prepared, err := before.Prepare(ctx, deletion)
	check(t, err)
	check(t, table.Publish(ctx, prepared.Snapshot))
	if _, err := latest(t, table).Prepare(ctx, deletion); !errors.Is(err, location.ErrConflict) {
		t.Errorf("deleting a file twice gave %v", err)
	}

	// Snapshot 2 is old, but was superseded just now.
	done, err := table.Expire(ctx, time.Now().Add(-time.Hour))
	if err != nil || done.Snapshots != 1 || done.Files != 2 {
		t.Errorf("%+v, %v", done, err)
	}
	wantRows(t, before, tony, long)

	age()
	_, err = table.Expire(ctx, time.Now().Add(-time.Hour))
	check(t, err)
	wantRows(t, latest(t, table), long)
	if left, _ := filepath.Glob(filepath.Join(dir, dataDir, "*")); len(left) != 2 {
		t.Errorf("want one live and one foreign file, got %v", left)
	}
	if hint, _ := os.ReadFile(filepath.Join(dir, snapshotDir, "EARLIEST")); string(hint) != "3" {
		t.Errorf("EARLIEST is %q", hint)
	}
}
