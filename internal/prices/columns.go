package prices

import (
	"fmt"
	"maps"
	"math"
	"slices"
)

// Column is one figure of every model.
type Column struct {
	Name   string
	Values []float64
}

// Columns returns the table as SQL joins it: the models' names, and the columns that Cost reads.
func (t *Table) Columns() (models []string, columns []Column) {
	models, columns = slices.Sorted(maps.Keys(t.Models)), []Column{{Name: "price_above"}}
	for i := range 2 * len(tokenKinds) {
		columns = append(columns, Column{Name: fmt.Sprintf("price_%d", i)})
	}
	for _, name := range models {
		price := t.Models[name]
		above, long := math.Inf(1), price.Rates
		if tier := price.LongContext; tier != nil {
			above, long = float64(tier.Above), tier.Rates
		}
		for i, value := range slices.Concat([]float64{above}, price.vector(), long.vector()) {
			columns[i].Values = append(columns[i].Values, value)
		}
	}
	return models, columns
}

// Cost returns the cost of a row in dollars, in SQL that DuckDB and Spark both read.
func Cost() string {
	return fmt.Sprintf("CASE WHEN step_id IS NOT NULL AND input_tokens > price_above THEN %s ELSE %s END / 1e6", sum(len(tokenKinds)), sum(0))
}
