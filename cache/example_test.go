package cache_test

import (
	"context"
	"fmt"
	"strings"

	"chronicle/cache"
)

func read(context.Context) (cache.Value, error) {
	fmt.Println("read")
	return cache.Bytes("entries"), nil
}

// Manifests get a budget of their own, and nothing else is cached.
func ExampleNewRouter() {
	ctx := context.Background()
	c := cache.NewRouter(map[cache.Kind]cache.Cache{cache.Manifest: cache.NewLRU(64 << 20)})
	for range 2 {
		_, _ = c.Get(ctx, cache.WholeFile(cache.Manifest, "s3://logs/manifest-1"), read)
	}
	_, _ = c.Get(ctx, cache.WholeFile(cache.Index, "s3://logs/index-1"), read)
	fmt.Printf("%+v\n", c.Stats())
	// Output:
	// read
	// read
	// {Hits:1 Misses:1 Bypasses:1 Evictions:0}
}

// remoteOnly spends no memory on files that the operating system caches anyway.
type remoteOnly struct{ cache.Cache }

func (c remoteOnly) Get(ctx context.Context, key cache.Key, load cache.Loader) (cache.Value, error) {
	if strings.HasPrefix(key.URI, "file://") {
		return load(ctx)
	}
	return c.Cache.Get(ctx, key, load)
}

// A custom cache can route by any part of the key.
func ExampleCache_customRouting() {
	var c cache.Cache = remoteOnly{cache.NewLRU(64 << 20)}
	for _, uri := range []string{"file:///logs/manifest-1", "s3://logs/manifest-1"} {
		fmt.Println(uri)
		for range 2 {
			_, _ = c.Get(context.Background(), cache.WholeFile(cache.Manifest, uri), read)
		}
	}
	// Output:
	// file:///logs/manifest-1
	// read
	// read
	// s3://logs/manifest-1
	// read
}
