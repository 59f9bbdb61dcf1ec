package codex

import (
	"cmp"
	"strconv"
	"strings"

	"chronicle/internal/format/build"
	"chronicle/internal/format/scan"
	"chronicle/internal/trajectory"
)

// call reads an item whose type ends in _call.
func (l *log) call(kind string, v scan.Value) {
	s := l.itemStep(true)
	id := v.Any("call_id", "id").ID()
	if s.Called(id) {
		return
	}
	arguments := build.Arguments(v.Any("arguments", "action"))
	if arguments == "" {
		arguments = build.Pick(v, "input", "revised_prompt")
	}
	c := s.Call(id, cmp.Or(l.fields.Str(v, "name"), strings.Clone(strings.TrimSuffix(kind, "_call"))), arguments)
	c.At = l.at
	build.Outcome(&c.ToolCall, v)
}

// output reads the result of a call.
func (l *log) output(v scan.Value) {
	l.outputs = true
	output := v.Get("output")
	if output.Kind() == scan.Object && output.Has("content") {
		output = output.Get("content")
	}
	text := cmp.Or(build.Text(output), string(v.Get("tools").JSON()))

	// A shell's result is JSON in a string, or text under a header.
	var exitCode, duration trajectory.Opt[int64]
	if inner := wrappedResult(output, text); inner.Exists() {
		text = inner.Get("output").Str()
		exitCode, duration = inner.Get("metadata").Get("exit_code").Int(), inner.Get("metadata").Get("duration_seconds").Scaled(1000)
	} else {
		exitCode, duration = readHeader(text)
	}
	c := l.Answer(v.Any("call_id", "id").ID(), text, l.at)
	if c == nil {
		return
	}
	c.ExitCode, c.Duration = cmp.Or(c.ExitCode, exitCode), cmp.Or(c.Duration, duration)
	c.Elapsed(l.at)
	if success := v.Get("output").Get("success").Bool(); success.Valid {
		c.IsError = trajectory.Some(!success.V)
	} else if strings.HasPrefix(text, "apply_patch verification failed") {
		c.IsError = trajectory.Some(true)
	}
}

func wrappedResult(output scan.Value, text string) scan.Value {
	if strings.HasPrefix(text, "{") {
		if v := output.Inner(); v.Get("output").Kind() == scan.String && v.Has("metadata") {
			return v
		}
	}
	return scan.Value{}
}

// readHeader reads the lines that Codex puts before "Output:".
func readHeader(text string) (exitCode, duration trajectory.Opt[int64]) {
	header, _, ok := strings.Cut(text, "\nOutput:")
	if !ok || !strings.Contains(header, "Wall time") {
		return exitCode, duration
	}
	// A header can quote the command, so the last of each line counts.
	for line := range strings.Lines(header) {
		exitCode = cmp.Or(build.NumberAfter(line, "Exit code: "), build.NumberAfter(line, "Process exited with code "), exitCode)
		if rest, ok := strings.CutPrefix(line, "Wall time: "); ok {
			number, _, _ := strings.Cut(rest, " ")
			if seconds, err := strconv.ParseFloat(number, 64); err == nil && seconds >= 0 && seconds < 1e9 {
				duration = trajectory.Some(int64(seconds*1000 + 0.5))
			}
		}
	}
	return exitCode, duration
}

// callEnd reads an event that says how a call went. That of a long command
// comes well after the call's result.
func (l *log) callEnd(v scan.Value) {
	id := v.Get("call_id").Peek()
	c := l.Find(id)
	if c == nil || id == "" {
		return
	}
	c.ExitCode = cmp.Or(v.Get("exit_code").Int(), c.ExitCode)
	if took := v.Get("duration"); took.Has("secs") {
		c.Duration = build.Sum(took.Get("secs").Scaled(1e3), took.Get("nanos").Scaled(1e-6))
	}
	if success := v.Get("success").Bool(); success.Valid {
		c.IsError = trajectory.Some(!success.V)
	} else if result := v.Get("result"); result.Has("Ok") || result.Has("Err") {
		c.IsError = trajectory.Some(result.Has("Err") || result.Get("Ok").Get("isError").True())
	}
}
