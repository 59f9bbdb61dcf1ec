// Command consumer uses the library as another module does: it imports a folder
// into a store, and queries both through a cache of its own.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"chronicle"
	"chronicle/cache"
)

func main() {
	ctx, logs, store := context.Background(), os.Args[1], os.Args[2]
	imported, err := chronicle.Import(ctx, logs, store, chronicle.ImportOptions{})
	check(err)
	fmt.Println("imported", imported.Runs)

	manifests := cache.NewLRU(1 << 20)
	for range 2 {
		db, err := chronicle.Open(ctx, chronicle.Options{Cache: manifests, NoRowCache: true},
			chronicle.Mount{Name: "logs", Dataset: logs}, chronicle.Mount{Name: "store", Dataset: store})
		check(err)
		rows, err := db.Query(ctx, "SELECT (SELECT count(*) FROM logs.runs), (SELECT count(*) FROM store.runs)")
		check(err)
		for rows.Next() {
			var loose, stored int
			check(rows.Scan(&loose, &stored))
			fmt.Println("runs", loose, stored, "cache hit", cache.StatsOf(manifests).Hits > 0)
		}
		check(rows.Err())
		db.Close()
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
