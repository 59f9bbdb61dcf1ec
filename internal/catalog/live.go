package catalog

import (
	"context"
	"iter"

	"chronicle/location"
)

// Live reads a mount's location on every call. It holds no cache and cannot be
// made from a listing, so what accepts only a Live never sees stale membership.
// Its methods take bucket keys.
type Live struct{}

// List yields the children of folder dir whose names start with namePrefix.
func (Live) List(ctx context.Context, m Mount, dir, namePrefix string) iter.Seq2[location.Object, error] {
	return m.Location.Bucket.List(ctx, dir, namePrefix)
}

// Stat describes key without following a link in its last element.
func (Live) Stat(ctx context.Context, m Mount, key string) (location.Object, error) {
	return m.Location.Bucket.Stat(ctx, key)
}

// Walk is location.Walk on the mount's bucket.
func (Live) Walk(ctx context.Context, m Mount, dir string, opts location.WalkOptions, visit location.Visitor) error {
	return location.Walk(ctx, m.Location.Bucket, dir, opts, visit)
}
