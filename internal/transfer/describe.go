package transfer

import (
	"context"

	"chronicle/internal/catalog"
	"chronicle/internal/store"
	"chronicle/location"
)

// describe writes the chronicle.manifest of a store. Racing writers could leave
// an older one, so each looks afterwards for a newer generation.
func describe(ctx context.Context, head *store.Store) error {
	for range 10 {
		failed, err := head.FailedRuns(ctx)
		if err != nil {
			return err
		}
		err = catalog.WriteManifest(ctx, head.Location(), catalog.Manifest{
			Format: head.Format(), Fingerprint: head.Pin(),
			Stats: catalog.Stats{RecordCount: head.Rows(head.Tables()[0]), FailedCount: failed},
		})
		if err != nil {
			return err
		}
		described := head.Pin()
		if head, err = store.Open(ctx, head.Location(), store.Options{}); err != nil || head.Pin() == described {
			return err
		}
	}
	return nil
}

// Compact is store.Compact, after which the store's sidecar is up to date.
func Compact(ctx context.Context, loc *location.Location, opts store.Options) (store.Compaction, error) {
	head, done, err := store.Compact(ctx, loc, opts)
	if err != nil {
		return done, err
	}
	return done, describe(ctx, head)
}
