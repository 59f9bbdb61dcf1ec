package chronicle_test

import (
	"context"
	"fmt"
	"log"

	"chronicle"
)

func Example() {
	ctx := context.Background()
	db, err := chronicle.Open(ctx, chronicle.Options{NoRowCache: true}, chronicle.Mount{Dataset: "examples/evals/baseline"})
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()

	rows, err := db.Query(ctx, "SELECT count(*), avg(reward) FROM runs WHERE task_name = "+chronicle.Quote("migrate-config"))
	if err != nil {
		log.Fatal(err)
	}
	defer rows.Close()
	for rows.Next() {
		var trials int
		var mean *float64 // nil if no trial was scored
		if err := rows.Scan(&trials, &mean); err != nil {
			log.Fatal(err)
		}
		fmt.Println(trials, *mean)
	}
	if err := rows.Err(); err != nil {
		log.Fatal(err)
	}
	// Output: 2 1
}
