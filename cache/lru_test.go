package cache

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"pgregory.net/rapid"
)

var key = WholeFile(Manifest, "m")

func sized(n int) Loader {
	return func(context.Context) (Value, error) { return make(Bytes, n), nil }
}

// gate is a loader that waits to be released.
type gate struct {
	loads   atomic.Int64
	stopped atomic.Int64
	release chan struct{}
}

func newGate() *gate { return &gate{release: make(chan struct{})} }

func (g *gate) load(ctx context.Context) (Value, error) {
	g.loads.Add(1)
	select {
	case <-g.release:
		return make(Bytes, 5), nil
	case <-ctx.Done():
		g.stopped.Add(1)
		return nil, ctx.Err()
	}
}

func TestConcurrentMissesShareALoadThatOutlivesItsStarter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, g := NewLRU(100), newGate()
		first, cancel := context.WithCancel(t.Context())
		var wg sync.WaitGroup
		wg.Go(func() {
			if _, err := c.Get(first, key, g.load); !errors.Is(err, context.Canceled) {
				t.Errorf("the cancelled caller got %v", err)
			}
		})
		synctest.Wait()
		for range 63 {
			wg.Go(func() {
				if v, err := c.Get(t.Context(), key, g.load); err != nil || v.Size() != 5 {
					t.Errorf("got %v, %v", v, err)
				}
			})
		}
		synctest.Wait()
		cancel()
		synctest.Wait()
		close(g.release)
		wg.Wait()
		if want := (Stats{Hits: 63, Misses: 1}); g.loads.Load() != 1 || c.Stats() != want {
			t.Errorf("%d loads, %+v", g.loads.Load(), c.Stats())
		}
	})
}

func TestALoadStopsWhenNobodyWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, g := NewLRU(100), newGate()
		ctx, cancel := context.WithCancel(t.Context())
		go func() { _, _ = c.Get(ctx, key, g.load) }()
		synctest.Wait()
		cancel()
		synctest.Wait()
		if v, err := c.Get(t.Context(), key, sized(3)); g.stopped.Load() != 1 || err != nil || v.Size() != 3 {
			t.Errorf("stopped %d, then got %v, %v", g.stopped.Load(), v, err)
		}
	})
}

func TestInvalidateCoversALoadInProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, g := NewLRU(100), newGate()
		go func() { _, _ = c.Get(t.Context(), key, g.load) }()
		synctest.Wait()
		c.Invalidate(key)
		close(g.release)
		synctest.Wait()
		if c.Size() != 0 {
			t.Errorf("kept %d bytes", c.Size())
		}
	})
}

func TestErrorsAreNotCached(t *testing.T) {
	c, broken := NewLRU(100), errors.New("broken")
	if _, err := c.Get(t.Context(), key, func(context.Context) (Value, error) { return nil, broken }); err != broken {
		t.Fatalf("got %v", err)
	}
	if v, err := c.Get(t.Context(), key, sized(3)); err != nil || v.Size() != 3 {
		t.Errorf("got %v, %v", v, err)
	}
}

func TestRouterCountsASharedCacheOnce(t *testing.T) {
	shared := NewLRU(100)
	r := NewRouter(map[Kind]Cache{Manifest: shared, Index: shared, Default: nil})
	for _, kind := range []Kind{Manifest, Index, Default} {
		r.Put(WholeFile(kind, "m"), make(Bytes, 9))
	}
	if r.Size() != 20 {
		t.Errorf("size %d, want 20", r.Size())
	}
	r.Invalidate(key)
	if r.Size() != 10 {
		t.Errorf("size %d, want 10", r.Size())
	}
	r.InvalidateAll()
	if r.Size() != 0 {
		t.Errorf("size %d, want 0", r.Size())
	}
}

func TestLRUAgreesWithAList(t *testing.T) {
	const capacity = 40
	rapid.Check(t, func(t *rapid.T) {
		c := NewLRU(capacity)
		var held []int // sizes, which double as keys; the oldest first
		var want Stats
		total := func() (sum int64) {
			for _, n := range held {
				sum += int64(n)
			}
			return sum
		}
		for _, n := range rapid.SliceOf(rapid.IntRange(1, capacity+5)).Draw(t, "sizes") {
			if _, err := c.Get(context.Background(), Key{Offset: int64(n)}, sized(n)); err != nil {
				t.Fatal(err)
			}
			switch at := slices.Index(held, n); {
			case at >= 0:
				want.Hits++
				held = append(slices.Delete(held, at, at+1), n)
			case n > capacity:
				want.Bypasses++
			default:
				want.Misses++
				for held = append(held, n); total() > capacity; held = held[1:] {
					want.Evictions++
				}
			}
			if c.Stats() != want || c.Size() != total() {
				t.Fatalf("%+v and %d bytes, want %+v and %d", c.Stats(), c.Size(), want, total())
			}
		}
	})
}
