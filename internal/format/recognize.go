package format

import (
	"errors"
	"slices"
	"strings"

	"chronicle/internal/fault"
	"chronicle/internal/format/actf"
	"chronicle/internal/format/atif"
	"chronicle/internal/format/build"
	"chronicle/internal/format/claude"
	"chronicle/internal/format/codex"
	"chronicle/internal/format/harbor"
	"chronicle/internal/format/openai"
	"chronicle/internal/format/scan"
	"chronicle/internal/format/storyline"
)

// The names of the formats, as in the column `format`.
const (
	ATIF         = atif.Name
	ACTF         = actf.Name
	OpenAI       = openai.Name
	Storyline    = storyline.Name
	ClaudeCode   = claude.Name
	Codex        = codex.Name
	HarborResult = harbor.Name
)

// A reader is one shape of file that we know.
type reader struct {
	name string
	// match reports whether a record is of this shape.
	match func(scan.Value) bool
	// begins is match for the start of a broken record, if less must do there.
	begins func(scan.Value) bool
	// decode reads the stream from the record that matched. It is nil for a
	// format that we only name.
	decode func(*scan.Stream, *build.Output) error
	// file, if set, is the only name that such a file has.
	file string
	// first says that the shape is too plain to tell by any record but the first.
	first bool
}

// readers are tried in order: formats that we do not read come before the
// plain shapes that they could be taken for.
var readers = []reader{
	{name: Storyline, match: storyline.Match, decode: storyline.Decode},
	{name: ATIF, match: atif.Match, begins: atif.Begins, decode: atif.Decode},
	{name: ACTF, match: actf.Match, begins: actf.Begins, decode: actf.Decode},
	{name: HarborResult, match: harbor.Match, begins: harbor.Begins, decode: harbor.Decode, file: "result.json", first: true},
	{name: Codex, match: codex.Match, decode: codex.Decode},
	{name: Codex, match: codex.MatchLegacy, decode: codex.Decode},
	{name: ClaudeCode, match: claude.Match, begins: claude.Begins, decode: claude.Decode},
	{name: "mini-swe-agent", match: isMiniSWEAgent, first: true},
	{name: "swe-agent", match: isSWEAgent, first: true},
	{name: "gemini-cli", match: isGeminiCLI, first: true},
	{name: "openhands", match: isOpenHands, first: true},
	{name: "otlp", match: isOTLP, first: true},
	{name: "sharegpt", match: isShareGPT, first: true},
	{name: "inspect", match: isInspect, first: true},
	{name: OpenAI, match: openai.MatchRow, decode: openai.DecodeRows},
	{name: OpenAI, match: openai.MatchConversation, begins: openai.Begins, decode: openai.DecodeConversations},
	{name: OpenAI, match: openai.MatchMessage, decode: openai.DecodeMessages, first: true},
}

// A file is no trajectory if none of its first records is known, or if it
// begins with this many lines that are not JSON.
const (
	maxStrangeRecords = 64
	maxBrokenLines    = 1000
)

// recognition is what the start of a file has shown so far.
type recognition struct {
	file    string // in lower case
	records int
	broken  int
	began   *reader // what a broken record began as
	cause   error   // why that one, or else the first, is broken
}

// recognize finds the file's reader, and leaves the stream before the record
// that showed it. With an error or a build.Skip, the reader is what is known.
func recognize(s *scan.Stream, name string) (*reader, error) {
	r := recognition{file: strings.ToLower(name)}
	s.Accept = func(v scan.Value) bool { found := r.find(v, false); return found != nil && !found.first }
	s.OnBroken = r.noteBroken
	defer func() { s.OnBroken = nil }()

	for ; r.records < maxStrangeRecords && s.Next(); r.records++ {
		found := r.find(s.Record(), false)
		switch {
		case found == nil:
			continue
		case found.decode == nil:
			return found, notRead(found.name)
		case r.records > 0:
			return found, s.Rewind() // the decoder judges the records before
		}
		s.Unread()
		return found, nil
	}
	return r.verdict(s)
}

func (r *recognition) find(record scan.Value, broken bool) *reader {
	i := slices.IndexFunc(readers, func(c reader) bool {
		if c.first && r.records > 0 || c.file != "" && c.file != r.file {
			return false
		}
		return c.match(record) || broken && c.begins != nil && c.begins(record)
	})
	if i < 0 {
		return nil
	}
	return &readers[i]
}

func (r *recognition) noteBroken(start scan.Value, err error) (goOn bool) {
	if r.began == nil {
		if r.began = r.find(start, true); r.began != nil || r.cause == nil {
			r.cause = err
		}
	}
	r.broken++
	return r.broken < maxBrokenLines
}

// verdict judges a file in which no whole record is of a known format.
func (r *recognition) verdict(s *scan.Stream) (*reader, error) {
	err := s.Err()
	_, unreadable := errors.AsType[readError](err)
	if kind := fault.KindOf(err); unreadable || err != nil && (r.cause == nil || kind != fault.Invalid && kind != fault.Limit) {
		return r.began, err // no record is to blame
	}
	if fault.KindOf(err) == fault.Limit {
		r.cause = err
	}
	if r.cause == nil && r.records == 0 && s.SawZeros() {
		err = fault.Invalid.Errorf("offset 0: the file holds only zero bytes, as after a crash")
		r.cause = err
	}
	named := strings.HasPrefix(r.file, "trajectory") && strings.HasSuffix(r.file, ".json")
	switch {
	case r.began != nil && r.began.decode == nil:
		return r.began, notRead(r.began.name)
	case r.began != nil && err == nil && s.Damaged() == 0:
		return nil, build.Skip("no trajectory yet: its last line is unfinished")
	case r.began != nil, named && r.cause != nil:
		return r.began, r.cause
	case strings.HasSuffix(r.file, ".eval") && r.records == 0 && r.cause != nil:
		return &reader{name: "inspect"}, notRead("inspect") // a zip archive
	case r.cause != nil && r.records == 0:
		return nil, build.Skip("no trajectory: " + r.cause.Error())
	case r.records == 0:
		return nil, build.Skip("empty")
	}
	return nil, build.Skip("no trajectory: JSON of no known format")
}

func notRead(format string) error {
	return build.Skip("the format " + format + " is not read yet")
}
