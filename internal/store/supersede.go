package store

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"chronicle/internal/trajectory"
)

type superseded struct{ replaced, kept int64 }

// supersede adds to p what makes room for the origins of b that the store has in
// an earlier state. A stored run goes only if b holds a later state of it.
// Otherwise it stays, under another id if b needs its own.
func (w *Writer) supersede(ctx context.Context, b *bundle, p *proposal) (superseded, error) {
	changed, groups := map[string]claim{}, map[int64]bool{}
	for _, c := range b.claims {
		if c.supersedes {
			changed[c.id], groups[c.state.GroupHash] = c, true
		}
	}
	if len(changed) == 0 {
		return superseded{}, nil
	}
	originIDs := slices.Collect(maps.Keys(changed))
	if w.opts.Format != Storyline {
		return superseded{}, fmt.Errorf("the records of %s cannot be superseded", changed[originIDs[0]].path)
	}
	stored, err := p.head.RunsOf(ctx, originIDs)
	if err != nil {
		return superseded{}, err
	}
	fresh, sessions, err := w.stagedRuns(ctx, b, groups)
	if err == nil {
		err = w.alignStarts(ctx, b, p.head, stored, fresh)
	}
	if err != nil {
		return superseded{}, err
	}
	var sup superseded
	renames := map[string]string{}
	for id, c := range changed {
		old := stored[id]
		gone := replacedRuns(old, fresh[id])
		needed, used := idSet(fresh[id]), idSet(slices.Concat(old, fresh[id]))
		for i, run := range old {
			switch {
			case gone[i], c.duplicate && (run.StepCount == 0 || sessions[session{c.state.GroupHash, run.SessionID}]):
				renames[run.DocumentID] = ""
				sup.replaced++
			case needed[run.DocumentID]:
				renames[run.DocumentID] = keptID(&run, p.head.Generation(), used)
				sup.kept++
			}
		}
	}
	for _, t := range []anyTable{runsTable, stepsTable, callsTable} {
		if err := p.rename(ctx, t, renames); err != nil {
			return sup, err
		}
	}
	renames = map[string]string{}
	for _, id := range originIDs {
		renames[id] = ""
	}
	return sup, p.rename(ctx, originsTable(), renames)
}

func idSet(runs []trajectory.Run) map[string]bool {
	ids := make(map[string]bool, len(runs))
	for i := range runs {
		ids[runs[i].DocumentID] = true
	}
	return ids
}

// keptID returns a new id for a run that gives up its own, and adds it to used.
// Runs that come from another store bring that store's generations in theirs.
func keptID(run *trajectory.Run, generation int64, used map[string]bool) string {
	own := LooseID(run.DocumentID)
	if since := keptSince(run); since > 0 {
		own = strings.TrimSuffix(own, fmt.Sprint("~", since))
	}
	for ; ; generation++ {
		if id := DocumentID(fmt.Sprint(own, "~", generation), originOf(run.DocumentID)); !used[id] {
			used[id] = true
			return id
		}
	}
}

// keptSince returns the last generation in which a run that was kept beside
// another had its own id, or 0 for any other run.
func keptSince(run *trajectory.Run) int64 {
	_, number, _ := strings.Cut(strings.TrimPrefix(LooseID(run.DocumentID), run.OriginalID), "~")
	generation, _ := strconv.ParseInt(number, 10, 64)
	return generation
}

// session is a session id within one group of files.
type session struct {
	group int64
	id    string
}

// stagedRuns returns the runs of b that belong to groups, by origin, and their sessions.
func (w *Writer) stagedRuns(ctx context.Context, b *bundle, groups map[int64]bool) (map[string][]trajectory.Run, map[session]bool, error) {
	groupOf := map[string]int64{}
	for _, c := range b.claims {
		if groups[c.state.GroupHash] {
			groupOf[c.id] = c.state.GroupHash
		}
	}
	columns := []string{"document_id", "original_id", "session_id", "started_at", "step_count", "title", "own_title", "task_name", "trial_name"}
	runs, sessions := map[string][]trajectory.Run{}, map[session]bool{}
	for _, f := range b.table(runsTable.Name).files {
		err := runsTable.read(ctx, w.reader(runsTable.Name), f, columns, nil, func(rows []trajectory.Run) error {
			for _, run := range rows {
				origin := originOf(run.DocumentID)
				if group, ok := groupOf[origin]; ok {
					runs[origin] = append(runs[origin], run)
					sessions[session{group, run.SessionID}] = run.SessionID != ""
				}
			}
			return nil
		})
		if err != nil {
			return nil, nil, err
		}
	}
	return runs, sessions, nil
}

// rename rewrites the committed files that hold rows with the ids in renames.
func (p *proposal) rename(ctx context.Context, t anyTable, renames map[string]string) error {
	ids := slices.Collect(maps.Keys(renames))
	if len(ids) == 0 {
		return nil
	}
	found, err := p.head.lookup(ctx, t.name(), ids)
	if err != nil {
		return err
	}
	files, _ := found.spans(ids)
	return p.rewrite(ctx, t, files, edit{rename: func(id string) string {
		if to, ok := renames[id]; ok {
			return to
		}
		return id
	}})
}
