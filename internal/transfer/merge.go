package transfer

import (
	"context"
	"fmt"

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
	var origins []store.Origin
	wanted := map[string]bool{}
	err := from.Origins(ctx, "", func(o store.Origin) error {
		before, known := im.writer.Known(o.ID)
		switch {
		case !im.opts.Shard.takes(uint64(o.GroupHash)):
		case known && before.GroupHash == o.GroupHash && before.Rows >= o.Rows:
			im.result.Unchanged += min(o.Rows, 1)
		case known && im.memo == nil && (before.Rows > 0 || from.Format() == store.Records):
			im.changed = append(im.changed, o.URI)
		default:
			origins, wanted[o.ID] = append(origins, o), true
		}
		return nil
	})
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
