package store

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"chronicle/internal/fault"
	"chronicle/location"
)

// expose writes the generation's schema and snapshot files, by which other
// engines see it. Runs come last, so that no engine sees a run without its steps.
func (s *Store) expose(ctx context.Context) error {
	var g errgroup.Group
	for name := range s.current.Tables {
		if name != runsTable.Name {
			g.Go(func() error { return s.exposeTable(ctx, name) })
		}
	}
	if _, hasRuns := s.current.Tables[runsTable.Name]; !hasRuns {
		return g.Wait()
	}
	if err := g.Wait(); err != nil {
		return err
	}
	return s.exposeTable(ctx, runsTable.Name)
}

func (s *Store) exposeTable(ctx context.Context, name string) error {
	state := s.current.Tables[name]
	err := s.table(name).PublishSchema(ctx, state.Schema)
	if err == nil {
		err = s.table(name).Publish(ctx, state.Snapshot)
	}
	if errors.Is(err, location.ErrConflict) {
		return s.outsider(name)
	}
	return err
}

// exposeAlone readies the generation for a commit on top of it: it is exposed,
// and nothing has taken the next snapshot id.
func (s *Store) exposeAlone(ctx context.Context) error {
	var g errgroup.Group
	g.Go(func() error { return s.expose(ctx) })
	g.Go(func() error { return s.checkAlone(ctx) })
	return g.Wait()
}

// checkAlone fails if a table has a snapshot beyond the generation: with
// errOvertaken if it is a later generation's.
func (s *Store) checkAlone(ctx context.Context) error {
	var g errgroup.Group
	for name := range s.current.Tables {
		g.Go(func() error {
			if _, err := s.table(name).Snapshot(ctx, s.Generation()+1); errors.Is(err, location.ErrNotFound) {
				return nil
			} else if err != nil {
				return err
			}
			if now, err := Open(ctx, s.loc, s.opts); err != nil {
				return err
			} else if now.Generation() > s.Generation() {
				return errOvertaken
			}
			return s.outsider(name)
		})
	}
	return g.Wait()
}

func (s *Store) outsider(table string) error {
	return fault.Conflict.Errorf("the table %s of %s has a snapshot or schema that %s does not describe: another engine has written to it, "+
		"or the store was copied during a commit. Its rows can still be read, and `chronicle import` can copy them to a new store",
		table, s.loc, CurrentName)
}
