package scan

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

func unmarshal(t *testing.T, text []byte) (v any) {
	d := json.NewDecoder(bytes.NewReader(text))
	d.UseNumber()
	if err := d.Decode(&v); err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return v
}

// FuzzParse holds the parser to the standard library, which it may outdo only
// in the ways that it means to.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		`{"a":[1,-2.5e+3,true,null],"b":{"a":"x","a":"\u00e9\ud83d\ude00\ud83d \/ \n"}}`, `[1, 2 ,3]`, `[1,"a"]`, `[[],{}]`, `0`,
		`[NaN,-Infinity]`, "\"tab\there, and more than a word\"", "\"\xff\xe2\x82\"", `{"a":1,}`, `[01]`, `"\u12"`, `{"a"`, `"\\\"!# "`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		data = bytes.TrimSpace(data)
		v, valid := Parse(string(data)), json.Valid(data)
		if v.Kind() == Missing {
			if valid {
				t.Fatalf("refused %q", data)
			}
			return
		}
		lenient := bytes.Contains(data, []byte("NaN")) || bytes.Contains(data, []byte("Infinity")) ||
			bytes.ContainsFunc(data, func(r rune) bool { return r < ' ' })
		if len(data) > maxDepth {
			return // it may nest deeper than the library goes
		}
		if !valid && !lenient {
			t.Fatalf("accepted %q", data)
		}
		compact := v.AppendJSON(nil)
		if !jsontext.Value(compact).IsValid() { // UTF-8, with no repeated name
			t.Fatalf("%q became the invalid %q", data, compact)
		}
		if again := Parse(string(compact)).AppendJSON(nil); !bytes.Equal(again, compact) {
			t.Fatalf("%q became %q and then %q", data, compact, again)
		}
		if !valid || !utf8.Valid(data) {
			return
		}
		want := unmarshal(t, data)
		if got := unmarshal(t, compact); !reflect.DeepEqual(got, want) {
			t.Fatalf("%q became %q", data, compact)
		}
		if text, ok := want.(string); ok && v.Str() != text {
			t.Fatalf("%q reads as %q, want %q", data, v.Str(), text)
		}
	})
}

func TestCompact(t *testing.T) {
	for text, want := range map[string]string{
		"{ \"a\" : [ 1 ,\n 2.50 ] }":      `{"a":[1,2.50]}`,
		`[NaN, Infinity, -Infinity, 1]`:   `[null,null,null,1]`,
		`["\u00e9\/\u000a\u001B\udc00"]`:  "[\"é/\\n\\u001b\uFFFD\"]",
		"{\"k\xff\":\"a\tb\"}":            "{\"k\uFFFD\":\"a\\tb\"}",
		`{"a":1,"b":2,"\u0061":3}`:        `{"b":2,"a":3}`,
		`{"a":"\u00e9","b":["\u00e8",1]}`: `{"a":"é","b":["è",1]}`,
	} {
		if got := Parse(text).JSON(); string(got) != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestTime(t *testing.T) {
	want := time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)
	for _, text := range []string{
		`"2026-03-02T12:00:00Z"`, `"2026-03-02t12:00:00z"`, `"2026-03-02T12:00:00"`, `"2026-03-02 12:00:00.000"`, `"2026-03-02T12:00"`,
		`"2026-03-02 13:00:00+01:00"`, `"2026-03-02T07:00:00-0500"`, `"2026-03-02 14:00:00+02"`, `"2026-03-02 12:00:00 UTC"`,
		`"2026/03/02 12:00:00"`, `"20260302T120000Z"`, `"Mon, 02 Mar 2026 12:00:00 GMT"`, `"2026-03-02T12:00:00.0000004Z"`,
		`1772452800`, `1772452800.0`, `1772452800000`, `1772452800000000`, `1772452800000000000`, `"1772452800"`,
	} {
		if got := Parse(text).Time(); got != want {
			t.Errorf("%s reads as %v", text, got)
		}
	}
	for _, text := range []string{`"03/02/2026 12:00"`, `"soon"`, `""`, `0`, `-1`, `1e30`, `true`, `"0001-01-01T00:00:00Z"`, `"20260302120000"`} {
		if got := Parse(text).Time(); !got.IsZero() {
			t.Errorf("%s reads as %v", text, got)
		}
	}
}

// Records must not depend on where the window happens to end.
func TestRecordsAcrossWindows(t *testing.T) {
	const tail = `{"n":12345,"s":"\ud83d\ude00"}` + "\r\n\uFEFF" + `{"cut":"a{"n":2}` + "\n" + `{"n":3}`
	for shift := range len(tail) {
		text := `{"n":1}` + "\n" + strings.Repeat("\n", firstWindow-8-shift) + tail
		s, err := Open(context.Background(), Source{
			Open:   func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil },
			Limits: Limits{SourceBytes: 1 << 30, RecordBytes: 1 << 28, Depth: 10},
		})
		if err != nil {
			t.Fatal(err)
		}
		s.Accept = func(v Value) bool { return v.Has("n") }
		var got []byte
		for s.Next() {
			got = append(got, s.Record().JSON()...)
		}
		if want := `{"n":1}{"n":12345,"s":"😀"}{"n":2}{"n":3}`; string(got) != want || s.Damaged() != 1 || s.Err() != nil {
			t.Errorf("shift %d: %s, %d damaged, %v", shift, got, s.Damaged(), s.Err())
		}
		s.Close()
	}
}
