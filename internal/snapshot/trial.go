package snapshot

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"chronicle/internal/format"
	"chronicle/internal/trajectory"
)

// writingWindow is how long after its last change a cut document may yet be finished.
const writingWindow = time.Minute

// Resolve returns the states of the Members of one source, given their
// readings, which are nil for those that do not open.
func (m *Mount) Resolve(members []*Source, readings []*Reading) []State {
	states := make([]State, len(members))
	m.resolve(members, readings, states)
	return states
}

func (m *Mount) resolve(members []*Source, readings []*Reading, states []State) {
	for i, source := range members {
		states[i] = m.stateOf(source, readings[i])
	}
	if group := members[0].Group; group != nil {
		t := trial{root: group.Root}
		for i := range states {
			if readings[i] != nil {
				t.files = append(t.files, file{&states[i], &readings[i].Summary})
			}
		}
		t.resolve()
	}
}

// stateOf is what a source says on its own.
func (m *Mount) stateOf(source *Source, r *Reading) State {
	if !source.Opens() {
		state := *source.settled
		state.Source, state.Pin = source, source.pin
		return state
	}
	state := State{Source: source, Pin: r.Pin, Entry: r.entry, Format: r.Summary.Format, DamagedLines: r.Summary.DamagedLines}
	switch {
	case r.Err != nil:
		state.fail(r.Err)
	case r.Truncated && (r.Grew || m.snapshot.CreatedAt.Sub(r.Pin.ModTime).Abs() < writingWindow):
		state.Status, state.Remark, state.Reason = Skipped, BeingWritten, "still being written"
		m.snapshot.stale.Store(true)
	case r.Failure != "":
		state.fail(r.FailureKind.Errorf("%s", r.Failure))
	case r.Summary.Skipped != "":
		if state.Status, state.Reason = Skipped, r.Summary.Skipped; state.Format != "" {
			state.Remark = UnreadFormat
		}
	default:
		state.Status, state.GivesRows = Ready, true
	}
	return state
}

type file struct {
	*State
	*trajectory.Summary
}

func (f file) visible() bool { return f.File != "" }

// trial joins the files of one group.
type trial struct {
	root  string
	files []file
}

func (t *trial) rel(f file) string { return strings.TrimPrefix(f.Pin.Key[len(t.root):], "/") }

func (t *trial) resolve() {
	var results, logs []file
	var reward trajectory.Opt[float64]
	for _, f := range t.files {
		_, isResult := resultRoot(f.Pin.Key)
		switch {
		case f.Status == Failed && !f.visible() && (isResult || isReward(f.Pin.Key)):
			t.failAll(fmt.Errorf("its trial's %s: %w", t.rel(f), f.Err))
			return
		case isReward(f.Pin.Key) && f.Trial != nil:
			reward = f.Trial.Reward
		case f.Status != Ready:
		case isResult && f.Trial != nil:
			results = append(results, f)
		case f.Runs > 0:
			logs = append(logs, f)
		}
	}
	if len(results) == 0 {
		return
	}
	slices.SortFunc(results, func(a, b file) int { return cmp.Compare(len(a.Pin.Key), len(b.Pin.Key)) })
	result, facts := results[0], *results[0].Trial
	if !facts.Reward.Valid {
		facts.Reward = reward
	}
	for _, other := range results[1:] {
		t.skipAsCopy(other, result)
	}

	logs = t.withoutCopies(logs)
	main, found := t.main(logs)
	for _, f := range logs {
		f.Role = &trajectory.Role{Trial: &facts, Main: -1}
		if found {
			f.Role.ParentSessionID = main.SessionID
		}
		if referrer, continues, ok := referrerOf(f, logs); ok {
			f.Role.ParentSessionID, f.Role.Continues = referrer.SessionID, continues
		}
	}
	if found {
		main.Role.Main = main.Root
	}
	// The result stands for the main run where the mount has none.
	if result.GivesRows = !found || !main.visible(); result.GivesRows {
		result.Role = &trajectory.Role{Trial: &facts}
	}
}

func (t *trial) failAll(err error) {
	for _, f := range t.files {
		if f.Status == Ready {
			f.fail(err)
		}
	}
}

func (t *trial) skipAsCopy(f, original file) {
	f.Status, f.GivesRows, f.Reason = Skipped, false, "a duplicate of its trial's "+displayName(t.rel(original))
}

// withoutCopies drops the logs that tell the same run again: an agent's own log
// beside its ATIF conversion, and a trainer's copy of that. A copy is kept, in
// the original's place, if only it is in the mount.
func (t *trial) withoutCopies(logs []file) []file {
	isATIF := func(f file) bool { return f.Summary.Format == format.ATIF }
	for _, isCopy := range []func(f, original file) bool{
		func(f, original file) bool { return !isATIF(f) && isATIF(original) },
		func(f, original file) bool {
			return strings.HasPrefix(t.rel(f), trainerDir+"/") && strings.HasPrefix(t.rel(original), agentDir+"/") &&
				f.Root >= 0 && original.Root >= 0 && (f.SessionID == original.SessionID || f.Steps == original.Steps)
		},
	} {
		dropped := map[*State]bool{}
		for _, f := range logs {
			var originals []file
			for _, original := range logs {
				if isCopy(f, original) {
					originals = append(originals, original)
				}
			}
			if i := slices.IndexFunc(originals, file.visible); i >= 0 || len(originals) > 0 && !f.visible() {
				t.skipAsCopy(f, originals[max(i, 0)])
				dropped[f.State] = true
				continue
			}
			for _, original := range originals {
				dropped[original.State] = true
			}
		}
		logs = slices.DeleteFunc(logs, func(f file) bool { return dropped[f.State] })
	}
	return logs
}

// main picks the log whose root run is the trial's.
func (t *trial) main(logs []file) (file, bool) {
	candidates := slices.DeleteFunc(slices.Clone(logs), func(f file) bool {
		_, _, referred := referrerOf(f, logs)
		return f.Root < 0 || referred
	})
	if len(candidates) == 0 {
		return file{}, false
	}
	rank := func(f file) int {
		return slices.Index([]string{trainerDir + "/atif.json", agentDir + "/trajectory.json"}, format.TrimCompression(t.rel(f)))
	}
	return slices.MinFunc(candidates, func(a, b file) int {
		return cmp.Or(cmp.Compare(rank(b), rank(a)), cmp.Compare(strings.Count(a.Pin.Key, "/"), strings.Count(b.Pin.Key, "/")),
			cmp.Compare(len(a.Pin.Key), len(b.Pin.Key)), strings.Compare(a.Pin.Key, b.Pin.Key))
	}), true
}

// referrerOf finds the log that names f as its subagent or its continuation.
// Only base names compare, since a path may be that of a container long gone.
func referrerOf(f file, logs []file) (referrer file, continues, found bool) {
	name := format.TrimCompression(f.Pin.Name())
	names := func(ref string) bool {
		return format.TrimCompression(path.Base(strings.ReplaceAll(ref, `\`, "/"))) == name
	}
	for _, other := range logs {
		if other.State == f.State {
			continue
		}
		if continues = slices.ContainsFunc(other.ContinuationRefs, names); continues || slices.ContainsFunc(other.SubagentRefs, names) {
			return other, continues, true
		}
	}
	return file{}, false, false
}
