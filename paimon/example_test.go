package paimon_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"chronicle/cache"
	"chronicle/location"
	"chronicle/paimon"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// One cache serves every scan, so the second reads no manifest.
func ExampleWithCache() {
	ctx := context.Background()
	dir := must(os.MkdirTemp("", "table"))
	defer func() { _ = os.RemoveAll(dir) }()
	table := paimon.NewTable(must(location.Parse(dir, location.Options{})))
	if err := table.Create(ctx, []paimon.Field{{Name: "tool", Type: paimon.String}, {Name: "calls", Type: paimon.BigInt}}); err != nil {
		log.Fatal(err)
	}
	must(table.Append(ctx, []paimon.Row{{"grep", int64(3)}}))

	manifests := cache.NewRouter(map[cache.Kind]cache.Cache{cache.Manifest: cache.NewLRU(64 << 20)})
	snapshot, schema, err := table.Latest(ctx)
	if err != nil {
		log.Fatal(err)
	}
	for range 2 {
		for row, err := range table.NewScan(snapshot, schema, paimon.WithCache(manifests)).Rows(ctx) {
			fmt.Printf("%v %+v\n", must(row, err), manifests.Stats())
		}
	}
	// Output:
	// [grep 3] {Hits:0 Misses:3 Bypasses:0 Evictions:0}
	// [grep 3] {Hits:3 Misses:3 Bypasses:0 Evictions:0}
}
