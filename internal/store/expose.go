package store

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"chronicle/internal/fault"
	"chronicle/location"
)

// expose makes sure that the generation has its schema and snapshot files, by
// which other engines see it. Its writer may have died before it wrote them.
func (s *Store) expose(ctx context.Context) error {
	return s.runsLast(func(name string) error {
		switch exposed, err := s.table(name).Snapshot(ctx, s.Generation()); {
		case errors.Is(err, location.ErrNotFound):
			return s.exposeTable(ctx, name, true)
		case err == nil && *exposed != *s.current.Tables[name].Snapshot:
			return s.outsider(name)
		default:
			return classify(err)
		}
	})
}

// exposeAfter is expose for a generation that has just followed base.
func (s *Store) exposeAfter(ctx context.Context, base *Store) error {
	return s.runsLast(func(name string) error {
		return s.exposeTable(ctx, name, s.current.Tables[name].Schema != base.current.Tables[name].Schema)
	})
}

// runsLast visits the tables such that no engine sees a run without its steps.
func (s *Store) runsLast(visit func(table string) error) error {
	var g errgroup.Group
	for name := range s.current.Tables {
		if name != runsTable.Name {
			g.Go(func() error { return visit(name) })
		}
	}
	err := g.Wait()
	if _, hasRuns := s.current.Tables[runsTable.Name]; err != nil || !hasRuns {
		return err
	}
	return visit(runsTable.Name)
}

func (s *Store) exposeTable(ctx context.Context, name string, withSchema bool) (err error) {
	state := s.current.Tables[name]
	if withSchema {
		err = s.table(name).PublishSchema(ctx, state.Schema)
	}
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
