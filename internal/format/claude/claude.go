// Package claude reads the session logs of Claude Code.
package claude

import (
	"cmp"

	"github.com/zeebo/xxh3"

	"chronicle/internal/format/build"
	"chronicle/internal/format/scan"
)

// Name is the format's name.
const Name = "claude-code"

// Match reports whether v is a line that only a Claude Code log has.
func Match(v scan.Value) bool {
	switch v.Get("type").Peek() {
	case "user", "assistant":
		// Qwen Code writes the same envelope around messages with parts.
		message := v.Get("message")
		return message.Exists() && !message.Has("parts") && v.Any("sessionId", "uuid").Exists() && !v.Has("step_id")
	case "system", "progress", "attachment":
		return v.Has("sessionId", "uuid", "isSidechain")
	case "summary":
		return v.Has("leafUuid")
	case "file-history-snapshot":
		return v.Has("messageId")
	case "queue-operation", "permission-mode", "custom-title", "ai-title", "last-prompt":
		return v.Has("sessionId")
	}
	return false
}

// Begins reports whether the start of a record is that of a line of a log.
func Begins(v scan.Value) bool {
	kind := v.Get("type").Peek()
	return v.Has("parentUuid", "isSidechain") || (kind == "user" || kind == "assistant") && v.Any("sessionId", "uuid").Exists()
}

// log is one file: a session and the subagents written into it.
type log struct {
	out     *build.Output
	main    *thread
	agents  map[string]*thread
	threads []*thread // the subagents, in order
	seen    recent    // uuids, lines and response ids

	session, sessionBefore, forkedFrom string
	customTitle, aiTitle               string
	summaries                          []summary
}

// A summary is a title of the session that holds its leaf, which is often
// another file.
type summary struct {
	leaf uint64
	text string
}

const maxSummaries = 1000

// Decode reads a log.
func Decode(s *scan.Stream, out *build.Output) error {
	s.Own()
	l := &log{out: out, agents: map[string]*thread{}}
	for s.Next() {
		t := l.line(s.Record())
		if t == nil {
			continue
		}
		if !out.Fits(len(l.threads), "the subagents of one log") {
			return out.Flush()
		}
		if err := t.Spill(); err != nil {
			return err
		}
	}
	if s.Err() != nil {
		return s.Err()
	}
	l.end()
	return nil
}

// line reads one line, and returns the thread that it added to, if any.
func (l *log) line(v scan.Value) *thread {
	if uuid := v.Get("uuid").Peek(); uuid != "" {
		l.seen.add(xxh3.HashString(uuid))
	}
	switch kind := v.Get("type").Peek(); kind {
	case "user", "assistant", "system", "attachment":
		t := l.thread(v, v.Get("agentId"), v.Get("isSidechain").True())
		t.line(kind, v, v)
		return t
	case "progress":
		data := v.Get("data")
		if nested := data.Get("message"); nested.Has("message") {
			t := l.thread(v, data.Get("agentId"), true)
			t.line(nested.Get("type").Peek(), nested, v)
			return t
		}
	case "custom-title":
		l.customTitle = v.Get("customTitle").Str()
	case "ai-title":
		l.aiTitle = v.Get("aiTitle").Str()
	case "summary":
		if len(l.summaries) == maxSummaries {
			l.summaries = l.summaries[1:]
		}
		l.summaries = append(l.summaries, summary{xxh3.HashString(v.Get("leafUuid").Peek()), v.Get("summary").Str()})
	}
	return nil
}

// thread returns the run that a line belongs to, with its ids up to date. A
// resumed log may begin with the lines of the session before, so the last
// session id is the file's own.
func (l *log) thread(v, agentID scan.Value, sidechain bool) *thread {
	if id := v.Get("sessionId").Or(v.Get("session_id")); id.Raw() != l.session && id.ID() != "" && id.ID() != l.session {
		l.sessionBefore, l.session = l.session, id.ID()
	}
	session := cmp.Or(l.session, l.out.Stem)

	if !sidechain {
		if l.main == nil {
			l.main = l.newThread()
		}
		t := l.main
		if !t.Named() {
			t.SessionID = session
		}
		l.forkedFrom = cmp.Or(v.Get("forkedFrom").Get("sessionId").ID(), l.forkedFrom)
		return t
	}

	id := agentID.ID()
	t := l.agents[id]
	if t == nil {
		t = l.newThread()
		t.IsSubagent, t.AgentID, t.SessionID = true, id, cmp.Or(id, session+"-sidechain")
		l.agents[id], l.threads = t, append(l.threads, t)
	}
	t.ParentSessionID = l.session
	return t
}

func (l *log) newThread() *thread {
	t := &thread{Run: l.out.Begin(), log: l}
	t.AgentName = Name
	return t
}

func (l *log) end() {
	if t := l.main; t != nil && (t.spoke || t.Named()) {
		var summarized string
		for _, s := range l.summaries {
			if l.seen.has(s.leaf) {
				summarized = s.text
			}
		}
		if parent := cmp.Or(l.forkedFrom, l.sessionBefore); parent != "" && parent != t.SessionID {
			t.ParentSessionID, t.IsContinuation = parent, true
		}
		t.Title = cmp.Or(l.customTitle, l.aiTitle, summarized)
		t.End()
	}
	for _, t := range l.threads {
		if t.spoke || t.Named() {
			t.End()
		}
	}
}

// recent is a set of hashes that forgets its oldest, so that it stays small in
// a log of any length.
type recent struct{ newer, older map[uint64]struct{} }

const recentHashes = 1 << 19

func (r *recent) has(hash uint64) bool {
	_, newer := r.newer[hash]
	_, older := r.older[hash]
	return newer || older
}

// add reports whether hash is new.
func (r *recent) add(hash uint64) bool {
	if r.has(hash) {
		return false
	}
	if r.newer == nil || len(r.newer) == recentHashes {
		r.newer, r.older = map[uint64]struct{}{}, r.newer
	}
	r.newer[hash] = struct{}{}
	return true
}
