package store

import (
	"context"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"chronicle/internal/columnar"
	"chronicle/paimon"
)

// indexes opens the id indexes of a table.
func (s *Store) indexes(ctx context.Context, table string) ([]*index, error) {
	scan, uncached := s.scan(table), s.uncached().scan(table)
	files, err := scan.Indexes(ctx)
	if err != nil {
		return nil, classify(err)
	}
	files = slices.DeleteFunc(files, func(f paimon.IndexFile) bool { return f.Type != indexType })
	indexes := make([]*index, len(files))
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(parallelism)
	for i, f := range files {
		g.Go(func() (err error) {
			indexes[i], err = openIndex(ctx, scan, uncached, f)
			return err
		})
	}
	return indexes, g.Wait()
}

// matches says where the rows of some keys may lie.
type matches struct {
	files []paimon.DataFile
	// entries are by hash, and their files are positions in files.
	entries map[uint64][]indexEntry
	// unindexed are the files that no index covers, which may hold any key.
	unindexed []int
}

// lookup finds keys in a table's indexes.
func (s *Store) lookup(ctx context.Context, table string, keys []string) (*matches, error) {
	m := &matches{entries: map[uint64][]indexEntry{}}
	var indexes []*index
	var plan errgroup.Group
	plan.Go(func() (err error) { m.files, err = s.files(ctx, table); return err })
	plan.Go(func() (err error) { indexes, err = s.indexes(ctx, table); return err })
	if err := plan.Wait(); err != nil {
		return nil, err
	}
	live := make(map[string]int, len(m.files))
	for i, f := range m.files {
		live[f.Name] = i
	}
	wanted := make(map[uint64]bool, len(keys))
	for _, key := range keys {
		wanted[xxh3.HashString(key)] = true
	}

	covered := make([]bool, len(m.files))
	var mu sync.Mutex
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(parallelism)
	for _, x := range indexes {
		for _, f := range x.Files {
			if i, ok := live[f.Name]; ok {
				covered[i] = true
			}
		}
		buckets := map[int]bool{}
		for hash := range wanted {
			buckets[bucketOf(hash, len(x.Buckets))] = true
		}
		for bucket := range buckets {
			g.Go(func() error {
				entries, err := x.bucket(ctx, bucket, func(hash uint64) bool { return wanted[hash] })
				mu.Lock()
				defer mu.Unlock()
				for _, e := range entries {
					if i, ok := live[x.Files[e.file].Name]; ok {
						e.file = uint32(i)
						m.entries[e.hash] = append(m.entries[e.hash], e)
					}
				}
				return err
			})
		}
	}
	for i := range covered {
		if !covered[i] {
			m.unindexed = append(m.unindexed, i)
		}
	}
	return m, g.Wait()
}

// spans returns the files that may hold keys, in the table's order, and the rows of each.
func (m *matches) spans(keys []string) (files []paimon.DataFile, rows [][]columnar.Span) {
	byFile := make([][]columnar.Span, len(m.files))
	for _, i := range m.unindexed {
		byFile[i] = []columnar.Span{{End: m.files[i].Rows}}
	}
	for _, key := range keys {
		for _, e := range m.entries[xxh3.HashString(key)] {
			byFile[e.file] = append(byFile[e.file], columnar.Span{Start: int64(e.start), End: int64(e.end)})
		}
	}
	for i, spans := range byFile {
		if spans != nil {
			files, rows = append(files, m.files[i]), append(rows, columnar.Merge(spans, 0))
		}
	}
	return files, rows
}

// size estimates the decoded size of a key's rows.
func (m *matches) size(key string) (bytes int64) {
	for _, e := range m.entries[xxh3.HashString(key)] {
		bytes += int64(e.kib) << 10
	}
	return bytes
}
