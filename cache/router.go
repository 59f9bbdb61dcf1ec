package cache

import (
	"context"
	"slices"
	"sync/atomic"
)

// Router is a Cache that gives each kind of key to a cache of its own, so that
// one kind cannot evict another.
type Router struct {
	routes   map[Kind]Cache
	caches   []Cache // each once, though it may serve several kinds
	bypasses atomic.Int64
}

// NewRouter returns a router over routes, whose caches must be comparable, as
// pointers are. A kind without a cache is loaded every time.
func NewRouter(routes map[Kind]Cache) *Router {
	r := &Router{routes: map[Kind]Cache{}}
	for kind, c := range routes {
		if c == nil {
			continue
		}
		r.routes[kind] = c
		if !slices.Contains(r.caches, c) {
			r.caches = append(r.caches, c)
		}
	}
	return r
}

// Get implements Cache.
func (r *Router) Get(ctx context.Context, key Key, load Loader) (Value, error) {
	if c, ok := r.routes[key.Kind]; ok {
		return c.Get(ctx, key, load)
	}
	r.bypasses.Add(1)
	return load(ctx)
}

// Put implements Cache.
func (r *Router) Put(key Key, value Value) {
	if c, ok := r.routes[key.Kind]; ok {
		c.Put(key, value)
	}
}

// Invalidate implements Cache.
func (r *Router) Invalidate(key Key) {
	if c, ok := r.routes[key.Kind]; ok {
		c.Invalidate(key)
	}
}

// InvalidateAll implements Cache.
func (r *Router) InvalidateAll() {
	for _, c := range r.caches {
		c.InvalidateAll()
	}
}

// Size implements Cache.
func (r *Router) Size() (size int64) {
	for _, c := range r.caches {
		size += c.Size()
	}
	return size
}

// Stats sums the counts of the router and its caches.
func (r *Router) Stats() Stats {
	total := Stats{Bypasses: r.bypasses.Load()}
	for _, c := range r.caches {
		s := StatsOf(c)
		total.Hits += s.Hits
		total.Misses += s.Misses
		total.Bypasses += s.Bypasses
		total.Evictions += s.Evictions
	}
	return total
}
