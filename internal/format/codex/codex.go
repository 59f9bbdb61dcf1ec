// Package codex reads the rollout logs of Codex.
package codex

import (
	"cmp"
	"strings"
	"time"

	"chronicle/internal/format/build"
	"chronicle/internal/format/scan"
)

// Name is the format's name.
const Name = "codex"

// Match reports whether v is a line of a rollout.
func Match(v scan.Value) bool {
	switch v.Get("type").Peek() {
	case "session_meta", "response_item", "event_msg", "turn_context", "compacted":
		return v.Get("payload").Kind() == scan.Object
	}
	return false
}

// MatchLegacy reports whether v is a line that only the layout of 2025 has,
// where items have no envelope.
func MatchLegacy(v scan.Value) bool {
	return isLegacyHeader(v) || v.Get("record_type").Peek() == "state" && !v.Has("id")
}

func isLegacyHeader(v scan.Value) bool {
	return v.Has("id", "timestamp", "instructions") && !v.Has("type") && (v.Len() == 3 || v.Len() == 4 && v.Has("git"))
}

// log is one rollout, which is one run.
type log struct {
	*build.Run
	fields build.Fields // of the current line
	at     time.Time    // and its time
	model  string
	met    bool // the file's own session_meta has been read

	// A fork begins with a replay of its parent.
	replaying bool
	forkedAt  time.Time

	reply
	counter

	prompt        *build.Step // the last user step, until the agent replies
	promptIsEvent bool
}

// Decode reads a rollout.
func Decode(s *scan.Stream, out *build.Output) error {
	s.Own()
	s.Accept = func(v scan.Value) bool { return Match(v) || MatchLegacy(v) }
	l := &log{Run: out.Begin()}
	l.SessionID, l.AgentName = out.Stem, Name
	for s.Next() {
		l.line(s.Record())
		if last := l.Last(); last != nil {
			last.Extra = l.fields.Extra(last.Extra)
		}
		if err := l.Spill(); err != nil {
			return err
		}
	}
	if s.Err() != nil {
		return s.Err()
	}
	l.Extra = l.fields.Extra(l.Extra)
	l.End()
	return nil
}

func (l *log) line(v scan.Value) {
	l.at = l.fields.Time(v, "timestamp")
	payload := l.fields.Get(scan.Object, v, "payload")
	switch kind := v.Get("type").Peek(); {
	case kind == "session_meta":
		l.meta(payload)
	case kind == "turn_context":
		l.beginTurn(payload)
		l.model = cmp.Or(l.fields.Str(payload, "model"), l.model)
		l.Project = cmp.Or(l.Project, payload.Get("cwd").Str())
		l.step, l.uncounted = nil, nil
	case kind == "response_item":
		l.item(payload)
	case kind == "event_msg":
		l.event(payload)
	case kind == "compacted":
		s := l.open(build.System)
		s.Say(cmp.Or(payload.Get("message").Str(), "Conversation compacted"))
		s.Extra, l.step = `{"subtype":"compacted"}`, nil
	case isLegacyHeader(v):
		l.legacy = true
		l.meta(v)
	case !v.Has("payload"):
		l.item(v)
	}
	if !l.replaying {
		l.Saw(l.at)
	}
}

func (l *log) open(source string) *build.Step {
	s := l.Open(source, l.at)
	s.GitBranch, s.IsCopiedContext = l.GitBranch, l.replaying
	return s
}

// meta reads the first session_meta. Later ones are those of a fork's parents.
func (l *log) meta(v scan.Value) {
	if l.met || l.Named() {
		return
	}
	f := &l.fields
	l.met = true
	l.SessionID = cmp.Or(f.ID(v, "id"), l.SessionID)
	l.AgentVersion, l.Project, l.GitBranch = f.ID(v, "cli_version"), f.Str(v, "cwd"), v.Get("git").Get("branch").Str()
	l.ToolDefinitions = v.Get("dynamic_tools").JSON()
	l.Extra = build.Pick(v, "originator", "source", "model_provider", "agent_nickname", "agent_role", "git")
	l.Saw(l.at)

	subagent, forkedFrom := v.Get("source").Get("subagent"), f.ID(v, "forked_from_id")
	parent := subagent.Get("thread_spawn").Get("parent_thread_id").Or(v.Any("parent_thread_id", "parent_id")).ID()
	l.ParentSessionID = cmp.Or(parent, forkedFrom)
	if l.IsSubagent = subagent.Exists() || parent != ""; l.IsSubagent {
		l.AgentID = "codex-subagent"
	}
	l.IsContinuation = forkedFrom != "" && !l.IsSubagent

	if text := v.Get("base_instructions").Get("text").Or(v.Any("base_instructions", "instructions")).Str(); text != "" {
		l.open(build.System).Say(text)
	}
	l.forked, l.replaying, l.forkedAt = forkedFrom != "", forkedFrom != "", l.at
}

// A replay is written at once, so a turn this long after the fork is its own.
const replayTime = 5 * time.Second

// beginTurn ends a fork's replay at the first turn that is not older than the
// fork. The replay's lines have new timestamps, but its turns keep their ids.
func (l *log) beginTurn(v scan.Value) {
	if !l.replaying {
		return
	}
	if turn, fork := uuidTime(v.Get("turn_id").Peek()), uuidTime(l.SessionID); turn != "" && fork != "" {
		l.replaying = turn < fork
	} else {
		l.replaying = l.at.Sub(l.forkedAt) < replayTime
	}
	if !l.replaying {
		l.reply, l.prompt = reply{}, nil
	}
}

// uuidTime returns the part of a version 7 UUID that sorts by time, or "".
func uuidTime(id string) string {
	if len(id) != 36 || id[8] != '-' || id[13] != '-' || id[14] != '7' {
		return ""
	}
	return strings.ToLower(id[:13])
}
