package codex

import (
	"strings"

	"chronicle/internal/format/build"
	"chronicle/internal/format/scan"
	"chronicle/internal/trajectory"
)

// reply is the model call whose items are arriving. Each rise of the token
// counter is one call. Older versions write the count before the call's
// items, and newer ones after them.
type reply struct {
	step      *build.Step // nil between calls
	uncounted *build.Step // the turn's newest agent step, if it has no count

	counted  bool // the call's count has come
	complete bool // and came after its items
	items    bool // it has a response_item
	outputs  bool // a result has come since it began

	// Events repeat the text of items, and stand in where those are missing.
	eventText, eventThought bool
	itemText, itemThought   bool
}

// counter is the cumulative count of tokens.
type counter struct {
	total       [4]int64 // input, output, cached, written to the cache
	counting    bool     // the log has counts
	countsAfter bool     // they follow the items
	forked      bool
	legacy      bool
}

func (l *log) beginReply() {
	s := l.open(build.Agent)
	s.ModelName = l.model
	l.reply, l.prompt = reply{step: s, uncounted: s}, nil
}

// itemStep returns the step that a response item of the model belongs to.
func (l *log) itemStep(isCall bool) *build.Step {
	// With no counts to go by, what follows a result is the next call.
	uncountable := !l.counting && l.outputs && (l.legacy || !isCall)
	if !l.step.Held() || l.complete || uncountable {
		l.beginReply()
	}
	l.items = true
	return l.step
}

// count reads a token_count event.
func (l *log) count(info scan.Value) {
	total := info.Get("total_token_usage")
	names := [...]string{"input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens"}
	var now, rise [len(names)]trajectory.Opt[int64]
	for i, name := range names {
		now[i] = l.fields.Count(total, name)
	}
	l.counting = true
	if !now[0].Valid && !now[1].Valid {
		return
	}
	if now[0].Valid && now[0].V < l.total[0] {
		l.total = [len(names)]int64{}
	}
	last := info.Get("last_token_usage")
	// A fork goes on from its parent's count, even if it replays none.
	inherited := l.forked && !l.replaying && last.Exists()
	l.forked = false
	rose := false
	for i, n := range now {
		if !n.Valid {
			continue
		}
		if inherited {
			l.total[i] = n.V - last.Get(names[i]).Int().V
		}
		rise[i] = trajectory.Some(max(n.V-l.total[i], 0))
		l.total[i], rose = n.V, rose || rise[i].V > 0
	}
	if !rose {
		return
	}

	switch {
	case l.step.Held() && !l.counted:
	case l.uncounted.Held():
		l.step = l.uncounted // a message came between the items and their count
	default:
		l.beginReply()
	}
	s := l.step
	l.countsAfter = l.countsAfter || l.items
	l.counted, l.complete, l.uncounted = true, l.countsAfter, nil
	s.Usage = trajectory.Usage{InputTokens: rise[0], OutputTokens: rise[1], CachedTokens: rise[2], CacheWriteTokens: rise[3]}
	s.Metrics = last.JSON()
	s.Charge(len(s.Metrics))
}

// item reads a response_item.
func (l *log) item(v scan.Value) {
	switch kind := v.Get("type").Peek(); {
	case kind == "message":
		l.message(v)
	case kind == "agent_message": // from another agent
		s := l.open(build.User)
		s.IsInjected, s.Extra = true, build.Pick(v, "author", "recipient")
		s.Say(build.Text(v.Get("content")))
	case kind == "reasoning":
		s := l.itemStep(false)
		for _, text := range []string{build.Text(v.Get("summary")), build.Text(v.Get("content"))} {
			if text != "" && !l.itemThought {
				s.Thoughts, l.itemThought = nil, true
			}
			s.Think(text)
		}
	case strings.HasSuffix(kind, "_call"):
		l.call(kind, v)
	case strings.HasSuffix(kind, "_output"):
		l.output(v)
	}
}

func (l *log) message(v scan.Value) {
	content := v.Get("content")
	source, known := build.Source(v.Get("role").Peek())
	if !known {
		l.fields.Odd("role", v.Get("role"))
	}
	switch source {
	case build.Agent:
		s := l.itemStep(false)
		if !l.itemText {
			s.Texts, l.itemText = nil, true
		}
		s.Content(content)
	case build.User:
		if l.promptIsEvent && l.prompt.Held() && strings.Contains(build.Text(content), strings.Join(l.prompt.Texts, "")) {
			l.prompt.Texts = nil
		} else {
			l.prompt = l.open(build.User)
		}
		l.prompt.Content(content)
		l.step, l.promptIsEvent = nil, false
		if text := strings.Join(l.prompt.Texts, ""); l.Project == "" && strings.Contains(text, "<environment_context>") {
			_, rest, _ := strings.Cut(text, "<cwd>")
			l.Project, _, _ = strings.Cut(rest, "</cwd>")
		}
	default:
		l.open(source).Content(content)
	}
}

// event reads an event_msg.
func (l *log) event(v scan.Value) {
	switch kind := v.Get("type").Peek(); kind {
	case "token_count":
		l.count(v.Get("info"))
	case "task_started":
		l.beginTurn(v)
		l.step, l.uncounted = nil, nil
	case "user_message":
		text := v.Get("message")
		if l.prompt.Held() && !l.promptIsEvent && strings.Contains(strings.Join(l.prompt.Texts, ""), text.Peek()) {
			l.prompt = nil // its item came first
			return
		}
		l.prompt, l.promptIsEvent, l.step = l.open(build.User), true, nil
		l.prompt.Content(text)
	case "agent_message":
		l.eventMessage(v.Get("message").Str())
	case "agent_reasoning", "agent_reasoning_raw_content":
		l.eventReasoning(v.Get("text").Str())
	case "thread_name_updated":
		if !l.replaying {
			l.Title = v.Get("thread_name").Str()
		}
	case "error":
		s := l.open(build.System)
		s.Say(v.Get("message").Or(v.Get("error").Get("message")).Str())
		s.Extra = `{"subtype":"error"}`
	case "exec_command_end", "patch_apply_end", "mcp_tool_call_end", "dynamic_tool_call_response":
		l.callEnd(v)
	}
}

func (l *log) eventMessage(text string) {
	if l.step.Held() && l.itemText && mentions(l.step.Texts, text) {
		return
	}
	if l.eventStep(); !l.itemText {
		l.step.Say(text)
		l.eventText = true
	}
}

func (l *log) eventReasoning(text string) {
	if l.step.Held() && l.itemThought && mentions(l.step.Thoughts, text) {
		return
	}
	if l.eventStep(); !l.itemThought {
		l.step.Think(text)
		l.eventThought = true
	}
}

func mentions(texts []string, text string) bool {
	return len(texts) > 0 && strings.Contains(texts[len(texts)-1], text)
}

// eventStep begins the next call, if an event's text cannot be of this one.
func (l *log) eventStep() {
	onlyEvents := !l.items && (l.eventText || l.eventThought)
	if !l.step.Held() || l.complete || l.counted && (l.outputs || onlyEvents) || !l.counting && l.outputs {
		l.beginReply()
	}
}
