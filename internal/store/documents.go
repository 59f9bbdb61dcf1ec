package store

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"chronicle/internal/trajectory"
	"chronicle/paimon"
)

// windowBytes bounds the steps and calls in memory, unless one run has more.
const windowBytes = 32 << 20

// Get yields the runs whose document id is id or, if there are none, those
// whose original id it is. It reads only the pages that hold them.
func (s *Store) Get(ctx context.Context, id string, yield func(*trajectory.Document) error) error {
	found, err := runsTable.find(ctx, s, []string{id})
	if err != nil {
		return err
	}
	runs := slices.DeleteFunc(slices.Clone(found[id]), func(r trajectory.Run) bool { return r.DocumentID != id })
	if len(runs) == 0 {
		runs = slices.DeleteFunc(found[id], func(r trajectory.Run) bool { return r.OriginalID != id })
	}
	if len(runs) == 0 {
		return nil
	}
	slices.SortFunc(runs, func(a, b trajectory.Run) int {
		return cmp.Or(cmp.Compare(a.Origin, b.Origin), cmp.Compare(a.Ordinal, b.Ordinal))
	})
	j, err := s.newJoin(ctx, documentIDs(runs))
	if err != nil {
		return err
	}
	return j.documents(ctx, runs, yield)
}

// Documents yields the runs whose document ids keep accepts (nil for all), in
// the order in which they were stored.
func (s *Store) Documents(ctx context.Context, keep func(documentID string) bool, yield func(*trajectory.Document) error) error {
	files, err := s.files(ctx, runsTable.Name)
	if err != nil {
		return err
	}
	for _, f := range files {
		if err := s.documentsOf(ctx, f, keep, yield); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) documentsOf(ctx context.Context, f paimon.DataFile, keep func(string) bool, yield func(*trajectory.Document) error) error {
	read := func(columns []string, yield func([]trajectory.Run) error) error {
		return runsTable.read(ctx, s.reader(runsTable.Name), f, columns, nil, func(runs []trajectory.Run) error {
			return yield(slices.DeleteFunc(runs, func(r trajectory.Run) bool { return keep != nil && !keep(r.DocumentID) }))
		})
	}
	// One look-up for the whole file reads each bucket of the indexes once.
	var ids []string
	err := read([]string{"document_id"}, func(runs []trajectory.Run) error {
		ids = append(ids, documentIDs(runs)...)
		return nil
	})
	if err != nil || len(ids) == 0 {
		return err
	}
	j, err := s.newJoin(ctx, ids)
	if err != nil {
		return err
	}
	return read(nil, func(runs []trajectory.Run) error { return j.documents(ctx, runs, yield) })
}

func documentIDs(runs []trajectory.Run) []string {
	ids := make([]string, len(runs))
	for i := range runs {
		ids[i] = runs[i].DocumentID
	}
	return ids
}

// join knows where the steps and calls of some runs lie.
type join struct {
	store        *Store
	steps, calls *matches
}

func (s *Store) newJoin(ctx context.Context, ids []string) (*join, error) {
	j := &join{store: s}
	var g errgroup.Group
	g.Go(func() (err error) { j.steps, err = s.lookup(ctx, stepsTable.Name, ids); return err })
	g.Go(func() (err error) { j.calls, err = s.lookup(ctx, callsTable.Name, ids); return err })
	return j, g.Wait()
}

func (j *join) documents(ctx context.Context, runs []trajectory.Run, yield func(*trajectory.Document) error) error {
	for len(runs) > 0 {
		n := 0
		for bytes := int64(0); n < len(runs) && bytes < windowBytes; n++ {
			bytes += j.steps.size(runs[n].DocumentID) + j.calls.size(runs[n].DocumentID)
		}
		if err := j.window(ctx, runs[:n], yield); err != nil {
			return err
		}
		runs = runs[n:]
	}
	return nil
}

func (j *join) window(ctx context.Context, runs []trajectory.Run, yield func(*trajectory.Document) error) error {
	ids := documentIDs(runs)
	var steps map[string][]trajectory.Step
	var calls map[string][]trajectory.ToolCall
	var g errgroup.Group
	g.Go(func() (err error) { steps, err = stepsTable.gather(ctx, j.store, j.steps, ids); return err })
	g.Go(func() (err error) { calls, err = callsTable.gather(ctx, j.store, j.calls, ids); return err })
	if err := g.Wait(); err != nil {
		return err
	}
	for _, run := range runs {
		doc := &trajectory.Document{Run: run, Steps: steps[run.DocumentID], Calls: calls[run.DocumentID]}
		order(doc)
		if err := yield(doc); err != nil {
			return err
		}
	}
	return nil
}

// order sorts the rows of a run, which may have come from several files. Step
// ids need not rise, so calls follow the order of their steps.
func order(doc *trajectory.Document) {
	slices.SortStableFunc(doc.Steps, func(a, b trajectory.Step) int { return cmp.Compare(a.TurnOrdinal, b.TurnOrdinal) })
	position := make(map[int64]int, len(doc.Steps))
	for i := range doc.Steps {
		position[doc.Steps[i].StepID] = i
	}
	slices.SortStableFunc(doc.Calls, func(a, b trajectory.ToolCall) int {
		return cmp.Or(cmp.Compare(position[a.StepID], position[b.StepID]), cmp.Compare(a.CallIndex, b.CallIndex))
	})
}
