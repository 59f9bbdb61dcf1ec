// Package harbor reads the result.json of a Harbor trial.
package harbor

import (
	"cmp"

	"chronicle/internal/format/build"
	"chronicle/internal/format/scan"
	"chronicle/internal/trajectory"
)

// Name is the format's name.
const Name = "harbor-result"

// Match reports whether v is a trial's result. A job's result is not.
func Match(v scan.Value) bool { return v.Has("task_name", "trial_name") }

// Begins reports whether the start of a record is that of a trial's result.
func Begins(v scan.Value) bool {
	return v.Any("task_name", "trial_name", "agent_info", "verifier_result").Exists()
}

// Decode sets the summary's Trial, and gives one run without steps, which
// stands for the trial if it has no trajectory.
func Decode(s *scan.Stream, out *build.Output) error {
	s.Own()
	for s.Next() {
		if out.Summary.Trial != nil {
			s.Lose() // a folder is one trial
			continue
		}
		decode(s.Record(), out)
	}
	return s.Err()
}

func decode(v scan.Value, out *build.Output) {
	var f build.Fields
	agent, config := v.Get("agent_info"), v.Get("config")
	exception, verdict := v.Get("exception_info"), f.Get(scan.Object, v, "verifier_result")
	rewards := verdict.Any("rewards", "scores")
	t := &trajectory.Trial{
		TaskName:       f.ID(v, "task_name"),
		TaskID:         taskID(v.Get("task_id")),
		TrialName:      f.ID(v, "trial_name"),
		JobID:          config.Get("job_id").Or(v.Get("job_id")).ID(),
		AgentName:      agent.Get("name").Or(config.Get("agent").Get("name")).Str(),
		AgentVersion:   agent.Get("version").ID(),
		AgentModelName: config.Get("agent").Get("model_name").Or(agent.Get("model_info").Get("name")).Str(),
		StartedAt:      f.Time(v, "started_at"),
		FinishedAt:     f.Time(v, "finished_at"),
		Reward:         reward(&f, rewards),
		Rewards:        rewards.JSON(),
		Error:          exception.Get("exception_type").Str(),
		ErrorMessage:   exception.Get("exception_message").Or(exception).Str(),
	}
	t.Model = trajectory.BareModel(t.AgentModelName)
	if exception.Len() > 0 || t.ErrorMessage != "" {
		t.Error = cmp.Or(t.Error, "Exception")
	}
	out.Summary.Trial = t

	r := out.Begin()
	r.OriginalID, r.RunID = t.TrialName, t.JobID
	r.TaskName, r.TaskID, r.TrialName = t.TaskName, t.TaskID, t.TrialName
	r.AgentName, r.AgentVersion, r.AgentModelName = t.AgentName, t.AgentVersion, t.AgentModelName
	r.StartedAt, r.FinishedAt = t.StartedAt, t.FinishedAt
	r.Reward, r.Rewards, r.Error, r.ErrorMessage = t.Reward, t.Rewards, t.Error, t.ErrorMessage
	used := v.Get("agent_result")
	r.Totals(trajectory.Usage{
		InputTokens:  f.Count(used, "n_input_tokens"),
		OutputTokens: f.Count(used, "n_output_tokens"),
		CachedTokens: f.Count(used, "n_cache_tokens"),
		CostUSD:      f.Float(used, "cost_usd"),
	})
	r.Extra = f.Extra("")
	r.End()
}

// taskID spells Harbor's kinds of task id as text: a folder, a folder in a git
// repository, or a package. The commit or version is left out, so that jobs on
// two revisions of a data set share their tasks.
func taskID(id scan.Value) string {
	path, name := id.Get("path").Str(), id.Get("name").Str()
	switch url, org := id.Get("git_url").Str(), id.Get("org").Str(); {
	case id.Kind() != scan.Object:
		return id.ID()
	case url != "" && path != "":
		return url + "#" + path
	case org != "" && name != "":
		return org + "/" + name
	}
	return cmp.Or(path, name, string(id.JSON()))
}

// reward picks the main one of a trial's rewards.
func reward(f *build.Fields, rewards scan.Value) trajectory.Opt[float64] {
	for _, name := range []string{"reward", "score"} {
		if rewards.Has(name) {
			return f.Reward(rewards, name)
		}
	}
	if rewards.Len() == 1 {
		for name := range rewards.Members() {
			return f.Reward(rewards, name)
		}
	}
	return rewards.Float()
}
