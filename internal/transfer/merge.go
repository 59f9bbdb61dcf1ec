package transfer

import (
	"context"
	"fmt"
	"slices"

	"chronicle/internal/format/scan"
	"chronicle/internal/snapshot"
	"chronicle/internal/store"
	"chronicle/internal/trajectory"
)

// copyStore imports a store that lies in the mount. Its runs keep their ids and
// origins, so merging stores doubles nothing.
func (im *importer) copyStore(ctx context.Context, source *snapshot.Source) error {
	from, lane := source.Store, im.lanes[0]
	state := im.mount.Resolve([]*snapshot.Source{source}, []*snapshot.Reading{nil})[0]
	if from.Format() != im.writer.Format() {
		state.Status, state.Reason = snapshot.Skipped, "a "+from.Format()+" store"
		im.note([]snapshot.State{state})
		im.result.Notes.Others = append(im.result.Notes.Others, fmt.Sprintf("skipped %s, which is a store of the other kind", from.Location()))
		return nil
	}
	origins, err := im.lacking(ctx, from)
	wanted := make(map[string]bool, len(origins))
	for _, o := range origins {
		wanted[o.ID] = true
	}
	part := lane.Begin(false)
	var writeErr error
	if err == nil && len(origins) > 0 {
		err = im.copyRows(ctx, from, func(id string) bool { return wanted[id] }, part, &writeErr)
	}
	if writeErr != nil || ctx.Err() != nil {
		return err
	}
	if err != nil {
		state.Status, state.Reason, state.Err = snapshot.Failed, err.Error(), err
	}
	if im.note([]snapshot.State{state}); err != nil {
		return nil
	}
	for _, o := range origins {
		if err := im.claim(ctx, lane, o, false); err != nil {
			return err
		}
	}
	return part.Keep(ctx, store.Amendment{})
}

// lacking returns the origins to copy from a store, and counts the others.
func (im *importer) lacking(ctx context.Context, from *store.Store) (lacking []store.Origin, err error) {
	var origins []store.Origin
	if err := from.Origins(ctx, "", func(o store.Origin) error { origins = append(origins, o); return nil }); err != nil {
		return nil, err
	}
	if err := from.CountEarlier(ctx, origins); err != nil {
		return nil, err
	}
	origins = slices.DeleteFunc(origins, func(o store.Origin) bool { return !im.opts.Shard.takes(uint64(o.GroupHash)) })
	offered, held, err := im.earlierRuns(ctx, from, origins)
	if err != nil {
		return nil, err
	}
	for _, o := range origins {
		before, known := im.writer.Known(o.ID)
		same := known && before.GroupHash == o.GroupHash && before.Rows >= o.Rows
		switch {
		case same && (store.Covers(held[o.ID], offered[o.ID]) || store.Covers(im.copied[o.ID], offered[o.ID])):
			im.result.Unchanged += min(o.Rows, 1)
		case known && !same && im.memo == nil && (before.Rows > 0 || from.Format() == store.Records):
			im.changed = append(im.changed, o.URI)
		default:
			if lacking = append(lacking, o); o.Earlier > 0 {
				im.copied[o.ID] = offered[o.ID]
			}
		}
	}
	return lacking, nil
}

// earlierRuns returns the runs that from and the target have of those origins of
// which a sync has kept earlier runs. An origin's hashes say nothing of them.
func (im *importer) earlierRuns(ctx context.Context, from *store.Store, origins []store.Origin) (offered, held map[string][]trajectory.Run, err error) {
	var ids []string
	for _, o := range origins {
		if o.Earlier > 0 {
			ids = append(ids, o.ID)
		}
	}
	if len(ids) == 0 {
		return nil, nil, nil
	}
	offered, err = from.RunsOf(ctx, ids)
	if head := im.writer.Head(); err == nil && head != nil && im.opts.Mode == store.Append {
		held, err = head.RunsOf(ctx, ids)
	}
	return offered, held, err
}

// copyRows sets writeErr if the error that it returns is the target's.
func (im *importer) copyRows(ctx context.Context, from *store.Store, keep func(originID string) bool, part *store.Part, writeErr *error) error {
	if from.Format() == store.Storyline {
		return from.Batches(ctx, keep, func(b *trajectory.Batch) error {
			*writeErr = part.Write(ctx, b)
			return *writeErr
		})
	}
	return from.EachRecord(ctx, keep, func(records []store.Record) error {
		for i := range records {
			fillColumns(&records[i], scan.Parse(records[i].Data), im.paths)
		}
		*writeErr = part.WriteRecords(ctx, records)
		return *writeErr
	})
}
