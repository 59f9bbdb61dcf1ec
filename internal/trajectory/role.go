package trajectory

import "cmp"

// Role is what a group of files adds to the runs of one of them. It is applied
// per snapshot, since a trial's result can arrive after its log was decoded.
// The `runs` view does in SQL what Apply does here.
type Role struct {
	// Trial is the trial that the runs belong to.
	Trial *Trial
	// Main is the Ordinal of the trial's one main run, or -1 if that is in
	// another file.
	Main int64
	// Continues says that the file's unmarked runs, other than the main one,
	// are continuations. Otherwise they are subagents.
	Continues bool
	// ParentSessionID is the session that started or preceded those runs.
	ParentSessionID string
}

// Apply completes run. Its steps and calls take run.RunID.
func (r *Role) Apply(run *Run) {
	if r == nil {
		return
	}
	t := r.Trial
	run.RunID = cmp.Or(t.JobID, run.RunID)
	run.TaskName = cmp.Or(t.TaskName, run.TaskName)
	run.TaskID = cmp.Or(t.TaskID, run.TaskID)
	run.TrialName = cmp.Or(t.TrialName, run.TrialName)
	run.AgentModelName = cmp.Or(run.AgentModelName, t.AgentModelName)
	run.Model = cmp.Or(run.Model, t.Model)
	if !run.OwnTitle {
		run.Title = cmp.Or(t.TaskName, run.Title)
	}
	if run.Ordinal != r.Main {
		if !run.IsSubagent && !run.IsContinuation {
			run.IsSubagent, run.IsContinuation = !r.Continues, r.Continues
		}
		run.ParentSessionID = cmp.Or(run.ParentSessionID, r.ParentSessionID)
		run.Reward, run.Rewards, run.Error, run.ErrorMessage = Opt[float64]{}, "", "", ""
		return
	}
	run.Reward, run.Rewards, run.Error, run.ErrorMessage = t.Reward, t.Rewards, t.Error, t.ErrorMessage
	if run.StartedAt.IsZero() {
		run.StartedAt = t.StartedAt
	}
	if run.FinishedAt.IsZero() {
		run.FinishedAt = t.FinishedAt
	}
}
