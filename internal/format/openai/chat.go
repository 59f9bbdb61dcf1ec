package openai

import (
	"cmp"

	"github.com/zeebo/xxh3"

	"chronicle/internal/format/build"
	"chronicle/internal/format/scan"
)

// chat is a run that is read message by message.
type chat struct{ *build.Run }

// message adds a message, and returns its step. A result of a call has none.
func (c chat) message(v scan.Value) *build.Step {
	var f build.Fields
	at, content := f.Time(v, "timestamp", "created_at"), v.Get("content")
	role := v.Get("role").Peek()
	if role == "tool" || role == "function" || role == "ipython" {
		c.Saw(at)
		if call := c.Answer(c.callID(v.Get("tool_call_id").ID()), build.Text(content), at); call != nil {
			build.Outcome(&call.ToolCall, v)
			call.Elapsed(at)
		}
		return nil
	}
	// Anthropic's shape has results and calls among the parts of the content.
	results := 0
	for part := range content.Items() {
		if part.Get("type").Peek() == "tool_result" {
			results++
			if call := c.Answer(part.Get("tool_use_id").ID(), build.Text(part.Get("content")), at); call != nil {
				build.Outcome(&call.ToolCall, part)
			}
		}
	}
	if results > 0 && results == content.Len() {
		return nil
	}

	source, known := build.Source(cmp.Or(role, "assistant"))
	s := c.Open(source, at)
	s.Content(content)
	if content.Kind() != scan.String {
		f.Of(scan.Array, "content", content)
	}
	s.Think(v.Any("reasoning_content", "reasoning").Str())
	s.ModelName, s.StopReason = f.Str(v, "model"), v.Any("finish_reason", "stop_reason").Str()
	if usage := f.Get(scan.Object, v, "usage"); usage.Exists() {
		s.Usage, s.Metrics = readUsage(&f, usage), usage.JSON()
	}
	for part := range content.Items() {
		switch part.Get("type").Peek() {
		case "tool_use":
			s.Call(part.Get("id").ID(), part.Get("name").Str(), part.Get("input").JSON())
		case "thinking":
			s.Think(part.Get("thinking").Str())
		}
	}
	for call := range f.Get(scan.Array, v, "tool_calls").Items() {
		addCall(s, f.ID(call, "id"), call.Any("function", "custom").Or(call), &f)
	}
	if call := f.Get(scan.Object, v, "function_call"); call.Exists() {
		addCall(s, "", call, &f)
	}

	mapped := []string{
		"content", "tool_calls", "function_call", "reasoning_content", "reasoning", "model", "usage",
		"finish_reason", "stop_reason", "timestamp", "created_at", "role",
	}
	if !known {
		mapped = mapped[:len(mapped)-1]
	}
	s.Extra = f.Extra(build.Others(v, mapped...))
	s.Charge(len(s.Extra) + len(s.Metrics))
	return s
}

func addCall(s *build.Step, id string, function scan.Value, f *build.Fields) {
	if function.Kind() != scan.Object {
		f.Odd("tool_calls", function)
		return
	}
	s.Call(id, f.Str(function, "name"), build.Arguments(function.Any("arguments", "args", "input"))).At = s.Timestamp
}

// callID returns the id to find a result's call by. A result without one is
// that of the newest step's first call that has none yet.
func (c chat) callID(id string) string {
	if last := c.Last(); id == "" && last != nil {
		if call := last.Waiting(); call != nil {
			return call.ToolCallID
		}
	}
	return id
}

// fingerprint tells messages apart by what they say, however they spell it.
func fingerprint(message scan.Value) uint64 {
	hash := xxh3.HashString(cmp.Or(message.Get("role").Peek(), "assistant"))
	add := func(text string) { hash = xxh3.HashStringSeed(text, hash) }
	add(build.Text(message.Get("content")))
	add(message.Get("tool_call_id").Peek())
	add(message.Get("function_call").Get("name").Peek())
	for call := range message.Get("tool_calls").Items() {
		add(call.Get("id").Peek())
		add(call.Get("function").Get("name").Peek())
	}
	return hash
}
