package report

import "strconv"

// Figures that several reports share. A rate of errors is over the calls whose
// outcome the file gives, and NULL if there are none.
const (
	stepCounts = `count(*) AS steps, count(*) FILTER (source = 'user') AS user_steps, count(*) FILTER (source = 'agent') AS agent_steps`
	toolErrors = `sum(is_error::INT)::BIGINT AS tool_errors, avg(is_error::INT) AS tool_error_rate`
	latencies  = `quantile_cont(latency, 0.5) AS latency_p50_ms, round(quantile_cont(latency, 0.95), 3) AS latency_p95_ms`
	// Sums of money are rounded, since their last digits depend on the order of the rows.
	tokenSums = `sum(input_tokens)::BIGINT AS input_tokens, sum(output_tokens)::BIGINT AS output_tokens,
    sum(cached_tokens)::BIGINT AS cached_tokens, sum(cache_write_tokens)::BIGINT AS cache_write_tokens,
    round(sum(cost_usd), 8) AS cost_usd, round(sum(estimated_cost_usd), 8) AS estimated_cost_usd`
)

// agentID makes one agent of Claude Code's subagents, each of which has an id of its own.
const agentID = "CASE WHEN is_subagent AND format = 'claude-code' THEN 'claude-code-subagent' ELSE agent_id END"

// Summaries are the reports that take only a limit on their rows, by name. They
// count a run's own work, not the history that it copied.
var Summaries = map[string]func(s Scope, limit int) Report[Summary]{
	"overview": summary(overviewSQL), "agents": summary(agentsSQL), "models": summary(modelsSQL), "tools": summary(toolsSQL),
}

func summary(template string) func(Scope, int) Report[Summary] {
	return func(s Scope, limit int) Report[Summary] {
		sql := s.sql(template) + "\nLIMIT " + strconv.Itoa(beyond(limit, 1))
		return summaryOf(sql, limit)
	}
}

const overviewSQL = `
SELECT sources, ready_sources, error_sources, trajectories, steps, user_steps, agent_steps, tool_calls, agents, models,
  subagents, errored_runs, scored_runs, mean_reward, tool_errors, tool_error_rate, latency_p50_ms, latency_p95_ms,
  billed.*, first_at, last_at
FROM (SELECT count(*) AS sources, count(*) FILTER (status = 'ready') AS ready_sources,
    count(*) FILTER (status = 'error') AS error_sources FROM {sources}),
  (SELECT count(*) AS trajectories, count(DISTINCT coalesce(` + agentID + `, agent_name)) AS agents, count(DISTINCT model) AS models,
    count(*) FILTER (is_subagent) AS subagents, count(error) AS errored_runs, count(reward) AS scored_runs,
    round(favg(reward), 12) AS mean_reward, min(started_at) AS first_at, max(coalesce(finished_at, started_at)) AS last_at FROM {runs}),
  (SELECT ` + stepCounts + `,
    ` + latencies + ` FROM {steps} WHERE NOT is_copied_context),
  (SELECT count(*) AS tool_calls, ` + toolErrors + ` FROM {tool_calls} WHERE NOT is_copied_context),
  (SELECT ` + tokenSums + ` FROM {usage}) billed`

const agentsSQL = `
WITH owners AS (SELECT {key}, error, {'id': ` + agentID + `, 'name': agent_name, 'version': agent_version} AS agent FROM {runs})
SELECT agent.id AS agent_id, agent.name AS agent_name, agent.version AS agent_version, trajectories, sources,
  coalesce(steps, 0) AS steps, coalesce(user_steps, 0) AS user_steps, coalesce(agent_steps, 0) AS agent_steps,
  coalesce(tool_calls, 0) AS tool_calls, errored_runs, tool_errors, tool_error_rate, latency_p50_ms, latency_p95_ms
FROM (SELECT agent, count(*) AS trajectories, count(DISTINCT {source}) AS sources, count(error) AS errored_runs FROM owners GROUP BY agent)
LEFT JOIN (SELECT agent, ` + stepCounts + `,
    ` + latencies + `
  FROM {steps} JOIN owners USING ({key}) WHERE NOT is_copied_context GROUP BY agent) USING (agent)
LEFT JOIN (SELECT agent, count(*) AS tool_calls, ` + toolErrors + `
  FROM {tool_calls} JOIN owners USING ({key}) WHERE NOT is_copied_context GROUP BY agent) USING (agent)
ORDER BY trajectories DESC, agent_id, agent_name, agent_version`

// A step's model loses its provider as in trajectory.BareModel, and a step that
// names none has its run's. Models are wrapped in a list so that the unknown one
// joins to itself.
const modelsSQL = `
WITH calls AS (
  SELECT {key}, step_id, latency, [coalesce(bare, model)] AS name
  FROM (SELECT *, regexp_replace(model_name, '^(.*/)?(.*?anthropic\.)?', '') AS bare FROM {steps})
  JOIN (SELECT {key}, model FROM {runs}) USING ({key})
  WHERE source = 'agent' AND NOT is_copied_context AND model_name IS DISTINCT FROM '<synthetic>')
SELECT name[1] AS model, coalesce(declared, 0) AS declared_trajectories, coalesce(observed, 0) AS observed_steps,
  coalesce(tool_calls, 0) AS tool_calls, tool_errors, tool_error_rate,
  coalesce(samples, 0) AS latency_samples, latency_p50_ms, latency_p95_ms, latency_p99_ms
FROM (SELECT [model] AS name, count(*) AS declared FROM {runs} GROUP BY name)
FULL JOIN (SELECT name, count(*) AS observed, count(latency) AS samples,
    ` + latencies + `,
    round(quantile_cont(latency, 0.99), 3) AS latency_p99_ms FROM calls GROUP BY name) USING (name)
LEFT JOIN (SELECT name, count(*) AS tool_calls, ` + toolErrors + `
  FROM {tool_calls} JOIN calls USING ({key}, step_id) GROUP BY name) USING (name)
ORDER BY observed_steps DESC, declared_trajectories DESC, model`

const toolsSQL = `
SELECT function_name, count(*) AS calls, count(DISTINCT ({key})) AS trajectories, count(DISTINCT {source}) AS sources,
  sum(is_error::INT)::BIGINT AS errors, count(*) - count(is_error) AS unknown_outcomes, avg(is_error::INT) AS error_rate,
  count(duration) AS duration_samples, sum(duration)::BIGINT AS total_duration_ms, quantile_cont(duration, 0.5) AS duration_p50_ms,
  round(quantile_cont(duration, 0.95), 3) AS duration_p95_ms, round(quantile_cont(duration, 0.99), 3) AS duration_p99_ms
FROM {tool_calls} WHERE NOT is_copied_context
GROUP BY function_name ORDER BY calls DESC, function_name`
