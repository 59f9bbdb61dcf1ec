// Package cache keeps immutable parts of files in memory. A Cache is chosen by
// the caller, shared by any number of readers, and never changes an answer.
package cache

import (
	"context"
	"strconv"
)

// Kind says what a key's bytes are, so that a Router can budget them apart.
type Kind uint8

// The kinds of cached values.
const (
	Default Kind = iota
	// Manifest is a data manifest, a manifest list or an index manifest.
	Manifest
	// Index is a part of an index file.
	Index
	// Footer is the metadata at the end of a data file.
	Footer
)

func (k Kind) String() string {
	switch k {
	case Default:
		return "default"
	case Manifest:
		return "manifest"
	case Index:
		return "index"
	case Footer:
		return "footer"
	}
	return "kind " + strconv.Itoa(int(k))
}

// Key names a range of a file whose bytes never change.
type Key struct {
	Kind   Kind
	URI    string
	Offset int64
	Length int64 // -1 for the rest of the file
}

// WholeFile is the key of all of a file.
func WholeFile(kind Kind, uri string) Key { return Key{Kind: kind, URI: uri, Length: -1} }

// Value is something cached. Callers share it, so nobody may change it.
type Value interface {
	// Size is the memory that the value holds, in bytes.
	Size() int64
}

// Bytes is a Value of raw bytes.
type Bytes []byte

// Size is the capacity of b.
func (b Bytes) Size() int64 { return int64(cap(b)) }

// Loader produces the value of a key. It must use the context it is given,
// which can outlive the call to Get that supplied the loader.
type Loader func(context.Context) (Value, error)

// Cache maps keys to values. Its methods are safe for concurrent use.
type Cache interface {
	// Get returns the value of key, calling load if it has none. An error is
	// never cached.
	Get(ctx context.Context, key Key, load Loader) (Value, error)
	// Put offers a value, which replaces any that key has.
	Put(key Key, value Value)
	// Invalidate forgets key.
	Invalidate(key Key)
	// InvalidateAll forgets every key.
	InvalidateAll()
	// Size is the number of bytes held.
	Size() int64
}

// Stats counts what a cache has done.
type Stats struct {
	// Hits are calls to Get that were answered from memory or by another
	// call's load.
	Hits int64 `json:"hits"`
	// Misses are loads, failed ones too, other than bypasses.
	Misses int64 `json:"misses"`
	// Bypasses are loads whose value could not be kept, because it is larger
	// than the cache or because no cache takes its kind.
	Bypasses int64 `json:"bypasses"`
	// Evictions are values dropped to make room.
	Evictions int64 `json:"evictions"`
}

// StatsOf returns the counts of c, or zeros if it has no Stats method.
func StatsOf(c Cache) Stats {
	if counted, ok := c.(interface{ Stats() Stats }); ok {
		return counted.Stats()
	}
	return Stats{}
}

// Load is c.Get for values of one type. A nil c caches nothing.
func Load[V Value](ctx context.Context, c Cache, key Key, load func(context.Context) (V, error)) (V, error) {
	if c == nil {
		return load(ctx)
	}
	value, err := c.Get(ctx, key, func(ctx context.Context) (Value, error) { return load(ctx) })
	if err != nil {
		var none V
		return none, err
	}
	if typed, ok := value.(V); ok {
		return typed, nil
	}
	// Someone put another type under this key, which must not change the answer.
	return load(ctx)
}
