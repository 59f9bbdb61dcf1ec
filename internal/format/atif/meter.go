package atif

import (
	"chronicle/internal/format/build"
	"chronicle/internal/format/scan"
	"chronicle/internal/trajectory"
)

// Meter reads the usage of one run's steps, in order, and makes up for what
// converters get wrong.
type Meter struct {
	// The producer left cache reads, or cache writes, out of prompt_tokens.
	addReads, addWrites bool
	previous            trajectory.JSON
}

// NewMeter looks over a run's steps for how their producer counts.
func NewMeter(steps scan.Value) Meter {
	var m Meter
	for step := range steps.Items() {
		metrics := step.Get("metrics")
		prompt := metrics.Get("prompt_tokens").Int()
		if !prompt.Valid {
			continue
		}
		cached := metrics.Get("cached_tokens").Int().V
		written := metrics.Get("extra").Get("cache_creation_input_tokens").Int()
		m.addReads = m.addReads || cached > prompt.V
		m.addWrites = m.addWrites || written.Valid && written.V > prompt.V-cached
	}
	return m
}

// Read fills the usage and latency of a step that has its Metrics and Timestamp.
func (m *Meter) Read(step *trajectory.Step, f *build.Fields, metrics scan.Value) {
	if !metrics.Exists() {
		return
	}
	extra := metrics.Get("extra")
	usage := trajectory.Usage{
		InputTokens:      f.Count(metrics, "prompt_tokens"),
		OutputTokens:     f.Count(metrics, "completion_tokens"),
		CachedTokens:     f.Count(metrics, "cached_tokens"),
		CacheWriteTokens: f.Count(extra, "cache_creation_input_tokens", "cache_write_tokens"),
		CostUSD:          f.Float(metrics, "cost_usd"),
	}
	restated := step.Metrics == m.previous && !step.Timestamp.IsZero() && usage.InputTokens.V+usage.OutputTokens.V > 0
	if m.previous = step.Metrics; restated {
		return
	}
	step.Usage = m.complete(usage)
	step.LongCacheWriteTokens = extra.Get("cache_creation").Get("ephemeral_1h_input_tokens").Int()
	if step.Latency = metrics.Any("latency_ms", "elapsed_ms", "duration_ms").Or(extra.Get("latency_ms")).Scaled(1); !step.Latency.Valid {
		step.Latency = extra.Get("latency_s").Scaled(1000)
	}
}

// Totals returns the figures of final_metrics.
func Totals(f *build.Fields, totals scan.Value) trajectory.Usage {
	extra := totals.Get("extra")
	usage := trajectory.Usage{
		InputTokens:      f.Count(totals, "total_prompt_tokens"),
		OutputTokens:     f.Count(totals, "total_completion_tokens"),
		CachedTokens:     f.Count(totals, "total_cached_tokens"),
		CacheWriteTokens: f.Count(extra, "total_cache_creation_input_tokens", "total_cache_write_tokens"),
		CostUSD:          f.Float(totals, "total_cost_usd"),
	}
	uncached := usage.InputTokens.V - usage.CachedTokens.V
	created := extra.Get("total_cache_creation_input_tokens").Int()
	return (&Meter{addReads: uncached < 0, addWrites: created.Valid && created.V > uncached}).complete(usage)
}

func (m *Meter) complete(usage trajectory.Usage) trajectory.Usage {
	if m.addReads && usage.InputTokens.Valid {
		usage.InputTokens.V += usage.CachedTokens.V
	}
	if m.addWrites && usage.InputTokens.Valid {
		usage.InputTokens.V += usage.CacheWriteTokens.V
	}
	return usage
}
