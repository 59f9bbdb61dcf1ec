package format

import (
	"io"
	"strings"

	"chronicle/internal/fault"
	"chronicle/internal/format/actf"
	"chronicle/internal/format/atif"
	"chronicle/internal/format/build"
	"chronicle/internal/format/openai"
	"chronicle/internal/format/storyline"
	"chronicle/internal/trajectory"
)

// ExportFormats are the formats that NewEncoder writes.
var ExportFormats = []string{ATIF, ACTF, OpenAI, Storyline}

// Encoder writes runs in one format, and holds only a few at a time.
type Encoder interface {
	// Encode adds a run, which it needs only during the call. Its steps are in
	// the order of turn_ordinal, and each step's calls together and in order.
	// The runs of one origin come together, by Ordinal, so that embedded
	// subagents find their parents.
	Encode(*trajectory.Document) error
	// Close writes what is still held. It does not close the writer.
	Close() error
	// Notes tells the user, after Close, what was changed or left out.
	Notes() []string
}

// EncodeOptions choose the shape of an export.
type EncodeOptions struct {
	// Lines writes a document a line. Otherwise the output is one JSON value: a
	// single document, or an array. OpenAI messages are always lines.
	Lines bool
}

// NewEncoder returns an Encoder of the named format that writes to w.
func NewEncoder(name string, w io.Writer, opts EncodeOptions) (Encoder, error) {
	out := &build.Records{W: w, Lines: opts.Lines}
	switch name {
	case ATIF:
		return atif.NewEncoder(out), nil
	case ACTF:
		return actf.NewEncoder(out), nil
	case OpenAI:
		return openai.NewEncoder(out), nil
	case Storyline:
		return storyline.NewEncoder(out), nil
	}
	return nil, fault.Invalid.Errorf("cannot write the format %q: choose one of %s", name, strings.Join(ExportFormats, ", "))
}
