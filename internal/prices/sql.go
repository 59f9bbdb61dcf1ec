package prices

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// tokenKinds splits a call's tokens in the order of Rates.vector. Adding
// 0 * input_tokens keeps an unknown input unknown, which greatest would not.
var tokenKinds = [...]string{
	"(greatest(input_tokens - coalesce(cached_tokens, 0) - coalesce(cache_write_tokens, 0), 0) + 0 * input_tokens)",
	"output_tokens",
	"coalesce(cached_tokens, 0)",
	"greatest(cache_write_tokens - coalesce(long_cache_write_tokens, 0), 0)",
	"coalesce(long_cache_write_tokens, 0)",
}

func (r Rates) vector() []float64 {
	write := cmp.Or(r.CacheWrite, r.Input)
	return []float64{*r.Input, *r.Output, *cmp.Or(r.CacheRead, r.Input), *write, *cmp.Or(r.CacheWrite1h, write)}
}

// SQL returns a join to put after a FROM clause, and an expression over it for
// the cost of a row in dollars: NULL if its model has no price or its tokens
// are unknown. The join keeps each row once and adds only columns whose names
// begin with "price_". It is many times faster than a look-up in an expression.
//
// The rows need the columns model, step_id, input_tokens, output_tokens,
// cached_tokens, cache_write_tokens and long_cache_write_tokens. A row with no
// step_id is a run's total, which says nothing of the size of any one call, so
// it never gets a long-context rate.
func (t *Table) SQL() (join, cost string) {
	models, columns := t.Columns()
	// A column is one string, which binds much faster than a list of VALUES.
	selected := "unnest(string_split('" + strings.ReplaceAll(strings.Join(models, "\n"), "'", "''") + "', chr(10))) AS price_model"
	for _, column := range columns {
		selected += ", " + unnest(column.Values) + " AS " + column.Name
	}
	return "LEFT JOIN (SELECT " + selected + ") AS prices ON price_model = lower(model)", Cost()
}

// sum multiplies a call's tokens by the rates in the columns from price_<first> on.
func sum(first int) string {
	terms := make([]string, len(tokenKinds))
	for i, tokens := range tokenKinds {
		terms[i] = fmt.Sprintf("price_%d * %s", first+i, tokens)
	}
	return strings.Join(terms, " + ")
}

func unnest(values []float64) string {
	texts := make([]string, len(values))
	for i, v := range values {
		texts[i] = strconv.FormatFloat(v, 'g', -1, 64)
	}
	return "unnest('[" + strings.Join(texts, ",") + "]'::DOUBLE[])"
}
