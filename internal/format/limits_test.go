package format_test

import (
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"

	"chronicle/internal/fault"
	"chronicle/internal/format"
	"chronicle/internal/trajectory"
)

// generated is a file of n pieces, or an endless one if n is negative.
func generated(name string, n int, piece func(i int) string) format.Input {
	in := input(name, nil)
	in.Open = func() (io.ReadCloser, error) { return io.NopCloser(&pieces{n: n, piece: piece}), nil }
	return in
}

type pieces struct {
	i, n  int
	piece func(int) string
	rest  string
}

func (p *pieces) Read(b []byte) (int, error) {
	if p.rest == "" {
		if p.i == p.n {
			return 0, io.EOF
		}
		p.rest = p.piece(p.i)
		p.i++
	}
	n := copy(b, p.rest)
	p.rest = p.rest[n:]
	return n, nil
}

func TestEndlessInputIsRefused(t *testing.T) {
	const atif, claude = `{"schema_version":"ATIF-v1.7","extra":`, `{"type":"user","uuid":"u","message":{"content":"x"}}` + "\n"
	for _, c := range [][3]string{
		{atif + `"`, "a", "1.0 MiB for one record (--max-record-bytes)"},
		{atif + "[", "1,", "--max-record-bytes"},
		{atif, "[", "limit of 1000 (--max-depth)"},
		{atif, " ", "--max-record-bytes"},
		{" ", " ", "--max-record-bytes"},
		{"\x00", "\x00", "--max-record-bytes"},
		{"\uFEFF", "\uFEFF", "--max-record-bytes"},
		{claude, "x", "--max-record-bytes"},
		{claude + "x", "{", "--max-record-bytes"},
		{claude + `{"type":"user","message":"`, "a", "line 2: the record is over"},
		{claude, `{"type":"filler","text":"` + strings.Repeat("x", 1000) + `"}` + "\n", "6.0 MiB for one source (--max-source-bytes)"},
	} {
		more := strings.Repeat(c[1], 1+64<<10/len(c[1]))
		in := generated("a.jsonl", -1, func(i int) string { return map[bool]string{true: c[0], false: more}[i == 0] })
		in.Limits.RecordBytes, in.Limits.SourceBytes = 1<<20, 6<<20
		if _, err := decodeInput(in); fault.KindOf(err) != fault.Limit || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%q and then %.20q: %v, want %q", c[0], c[1], err, c[2])
		}
	}
}

func TestLimitsAreExact(t *testing.T) {
	size := int64(len(plainATIF))
	for limits, ok := range map[format.Limits]bool{
		{SourceBytes: size, RecordBytes: size, Depth: 7}:     true,
		{SourceBytes: size - 1, RecordBytes: size, Depth: 7}: false,
		{SourceBytes: size, RecordBytes: size - 1, Depth: 7}: false,
		{SourceBytes: size, RecordBytes: size, Depth: 6}:     false,
	} {
		in := input("a.json.gz", []byte(gzipped(plainATIF)))
		in.Limits = limits
		if _, err := decodeInput(in); (err == nil) != ok || !ok && fault.KindOf(err) != fault.Limit {
			t.Errorf("%+v: %v", limits, err)
		}
	}
}

func TestHugeStrangerIsSkipped(t *testing.T) {
	in := input("images.json", []byte(`{"images":"`+strings.Repeat("x", 2000)+`"}`))
	in.Limits.RecordBytes = 1000
	if d, err := decodeInput(in); err != nil || !strings.Contains(d.Skipped, "--max-record-bytes") {
		t.Errorf("skipped %q, %v", d.Skipped, err)
	}
}

func TestLongDocument(t *testing.T) {
	const n = 150_000
	text := atifSteps(strings.Repeat(`{"source":"agent","metrics":{"prompt_tokens":1}},`, n) + "{}")
	for _, size := range []int64{int64(len(text)), -1} {
		in := input("t.json", []byte(text))
		in.Size = size
		var tokens int64
		summary, err := format.Decode(t.Context(), in, func(b *trajectory.Batch) error {
			for _, r := range b.Runs {
				tokens += r.InputTokens.V
			}
			return nil
		})
		equal(t, []any{summary.Steps, tokens, err}, []any{int64(n + 1), int64(n), nil})
	}
}

func TestLongLine(t *testing.T) {
	long := strings.Repeat(`line\n`, 2<<20)
	d := decode(t, "s.jsonl", strings.Replace(claudeLog, `no rule`, long, 1))
	equal(t, len(d.docs[0].Calls[0].Result.V), len("Exit code 2\n")+10<<20)
	equal(t, d.docs[0].Calls[1].Result.V, "found")
}

// Each file is about 50 MB, and must be read in well under that.
func TestLargeFilesAreStreamed(t *testing.T) {
	const n = 1000
	text := strings.Repeat("x", 50_000)
	for name, piece := range map[string]func(int) string{
		"claude.jsonl": func(i int) string {
			return fmt.Sprintf(`{"type":"assistant","sessionId":"s","message":{"id":"m%d","content":[{"type":"tool_use","id":"t%[1]d"}]}}`+"\n"+
				`{"type":"user","sessionId":"s","message":{"content":[{"type":"tool_result","tool_use_id":"t%[1]d","content":"%s"}]}}`+"\n", i, text)
		},
		"codex.jsonl": func(int) string {
			return `{"type":"turn_context","payload":{}}{"type":"response_item","payload":{"type":"function_call","call_id":"c"}}` +
				`{"type":"response_item","payload":{"type":"function_call_output","call_id":"c","output":"` + text + `"}}` + "\n"
		},
		"array.json": func(i int) string {
			before, after := map[bool]string{true: "[", false: ","}[i == 0], map[bool]string{true: "]"}[i == n-1]
			return before + atifSteps(`{"tool_calls":[{"result":"`+text+`"}]}`) + after
		},
		"messages.jsonl": func(int) string {
			return `{"role":"assistant","tool_calls":[{"id":"c","name":"f"}]}{"role":"tool","content":"` + text + `"}` + "\n"
		},
		"rows.jsonl": func(i int) string {
			return fmt.Sprintf(`{"session_id":%d,"step_id":1,"messages":[{"role":"assistant","tool_calls":[{"name":"f"}]},{"role":"tool","content":"%s"}]}`+"\n", i, text)
		},
	} {
		heap := func() int64 {
			var stats runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&stats)
			return int64(stats.HeapAlloc)
		}
		before, results, next := heap(), 0, 1
		_, err := format.Decode(t.Context(), generated(name, n, piece), func(b *trajectory.Batch) error {
			for _, c := range b.Calls {
				if c.Result.V == text {
					results++
				}
			}
			if results >= next {
				if next += n / 4; heap()-before > 25<<20 {
					return fmt.Errorf("holds %d MB", (heap()-before)>>20)
				}
			}
			return nil
		})
		if err != nil || results != n {
			t.Errorf("%s: %d results, %v", name, results, err)
		}
	}
}

// A few megabytes of JSON can stand for gigabytes of rows.
func TestSwarmsOfValuesAreRefused(t *testing.T) {
	swarm := strings.Repeat("{},", 30_000) + "{}"
	for _, text := range []string{
		atifSteps(`{"tool_calls":[` + swarm + `]}`),
		`{"role":"assistant","tool_calls":[` + swarm + `]}`,
		`{"schema_version":"storyline/v1","turns":[{"tool_calls":[` + swarm + `]}]}`,
		atifSteps(`{"extra":[` + strings.Repeat("[],", 1<<20) + `0]}`),
	} {
		in := input("a.json", []byte(text))
		in.Limits.RecordBytes = 8 << 20
		if _, err := decodeInput(in); fault.KindOf(err) != fault.Limit || !strings.Contains(err.Error(), "--max-record-bytes") {
			t.Errorf("%.50s: %v", text, err)
		}
	}
	// Token ids take no memory of their own.
	in := input("a.json", []byte(atifSteps(`{"metrics":{"prompt_token_ids":[`+strings.Repeat("7,", 1<<20)+`0]}}`)))
	in.Limits.RecordBytes = 8 << 20
	if _, err := decodeInput(in); err != nil {
		t.Error(err)
	}
}

func TestInterleavedRowsTakeMorePasses(t *testing.T) {
	var text string
	for i := range 60 {
		text += fmt.Sprintf(`{"session_id":"s%02d","step_id":%d,"messages":[],"response":{"role":"assistant","content":"%[2]d"}}`+"\n", i%20, 3-i/20)
	}
	in := input("rows.jsonl", []byte(text))
	in.Limits.RecordBytes = 1000 // about three sessions
	got, err := decodeInput(in)
	equal(t, err, nil)
	equal(t, got, decode(t, "rows.jsonl", text))
	equal(t, len(got.docs), 20)
	equal(t, outline(decoded{docs: got.docs[19:]}), "run s19 \"\"\n1 agent \"1\"\n2 agent \"2\"\n3 agent \"3\"\n")
}
