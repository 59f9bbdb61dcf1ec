package store

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"chronicle/internal/predicate"
	"chronicle/internal/trajectory"
)

const (
	originsName = "origins"
	// originIDBytes is the length of an origin's id: a 64-bit hash in hex.
	originIDBytes = 16
)

// Origin is a file that a store has imported, as it was then. The store has one
// row for each.
type Origin struct {
	ID string `col:"origin_id,notnull"`
	// URI has no compression suffix, so a log stays the same origin when it is archived.
	URI  string `col:"origin,notnull"`
	Path string `col:"path"`
	// Bytes is the size after decompression.
	Bytes int64 `col:"size_bytes"`
	State
	// Earlier counts the runs that the file no longer gives, when a claim brings
	// them along from another store. It is not stored.
	Earlier int64
}

// State is what an import compares with a file as it is now.
type State struct {
	// ContentHash covers the file's bytes after decompression, and GroupHash
	// those of its whole group.
	ContentHash int64 `col:"content_hash"`
	GroupHash   int64 `col:"group_hash"`
	// PinHash covers the pins of the group's files; while they stay the same,
	// the files need not be read. It is 0 if the pins prove nothing.
	PinHash int64 `col:"pin_hash"`
	// Rows counts the runs, or records, that the file gave.
	Rows int64 `col:"row_count"`
}

// OriginID returns the id of the origin at uri.
func OriginID(uri string) string { return fmt.Sprintf("%0*x", originIDBytes, xxh3.HashString(uri)) }

// DocumentID returns the id that a run of an origin has in a store.
func DocumentID(looseID, originID string) string { return looseID + "@" + originID }

// LooseID returns the id that a stored run has within its origin.
func LooseID(documentID string) string {
	return strings.TrimSuffix(documentID, "@"+originOf(documentID))
}

// originOf returns the origin's id, with which the id of every row ends.
func originOf(id string) string { return id[max(0, len(id)-originIDBytes):] }

// originKey is an origin's id in 8 bytes, for maps of millions.
func originKey(id string) uint64 {
	key, _ := strconv.ParseUint(originOf(id), 16, 64)
	return key
}

// Origins yields the origins whose URIs start with prefix.
func (s *Store) Origins(ctx context.Context, prefix string, yield func(Origin) error) error {
	return s.origins(ctx, prefix, map[string]bool{}, yield)
}

// origins is Origins for the data files that are not in seen, to which it adds them.
func (s *Store) origins(ctx context.Context, prefix string, seen map[string]bool, yield func(Origin) error) error {
	files, err := s.files(ctx, originsName)
	if err != nil {
		return err
	}
	within := predicate.Like(predicate.EscapeLike(prefix)+"%", '\\', false)
	for _, f := range files {
		if bounds, ok := rangeOf(f, "origin"); seen[f.Name] || ok && !within.MayMatch(bounds) {
			continue
		}
		err := originsTable().read(ctx, s.reader(originsName), f, nil, nil, func(rows []Origin) error {
			for _, o := range rows {
				if !strings.HasPrefix(o.URI, prefix) {
					continue
				}
				if err := yield(o); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
		seen[f.Name] = true
	}
	return nil
}

// RunsOf returns the runs of some origins, by origin.
func (s *Store) RunsOf(ctx context.Context, originIDs []string) (map[string][]trajectory.Run, error) {
	found, err := runsTable.find(ctx, s, originIDs)
	for id, runs := range found {
		found[id] = runsOf(id, runs)
	}
	return found, err
}

// CountEarlier sets Earlier in origins, which must be all that the store has.
func (s *Store) CountEarlier(ctx context.Context, origins []Origin) error {
	earlier := s.Rows(runsTable.Name)
	for _, o := range origins {
		earlier -= o.Rows
	}
	if earlier <= 0 {
		return nil
	}
	files, err := s.files(ctx, runsTable.Name)
	if err != nil {
		return err
	}
	held := map[uint64]int64{}
	for _, f := range files {
		err := runsTable.read(ctx, s.reader(runsTable.Name), f, []string{"document_id"}, nil, func(runs []trajectory.Run) error {
			for i := range runs {
				held[originKey(runs[i].DocumentID)]++
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	for i, o := range origins {
		origins[i].Earlier = max(0, held[originKey(o.ID)]-o.Rows)
	}
	return nil
}

// Batches yields every row of a Storyline store whose origin keep accepts, a
// table at a time.
func (s *Store) Batches(ctx context.Context, keep func(originID string) bool, yield func(*trajectory.Batch) error) error {
	if err := runsTable.each(ctx, s, keep, func(rows []trajectory.Run) error { return yield(&trajectory.Batch{Runs: rows}) }); err != nil {
		return err
	}
	if err := stepsTable.each(ctx, s, keep, func(rows []trajectory.Step) error { return yield(&trajectory.Batch{Steps: rows}) }); err != nil {
		return err
	}
	return callsTable.each(ctx, s, keep, func(rows []trajectory.ToolCall) error { return yield(&trajectory.Batch{Calls: rows}) })
}
