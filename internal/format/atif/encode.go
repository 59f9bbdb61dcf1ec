package atif

import (
	"strings"

	"chronicle/internal/format/build"
	"chronicle/internal/format/scan"
	"chronicle/internal/trajectory"
)

// Encoder writes runs as ATIF. One that was read from ATIF is written as it
// was, and any other is converted.
type Encoder struct {
	out  *build.Records
	open []*openRun // a run, its newest embedded subagent, and so on
}

// openRun is a trajectory whose embedded subagents may still come.
type openRun struct {
	scan.Writer  // all but subagent_trajectories and the closing brace
	origin, path string
	ordinal      int64
	slots        scan.Value // the residual's childrenKey
	children     []trajectory.JSON
}

// NewEncoder returns an Encoder that writes to out.
func NewEncoder(out *build.Records) *Encoder { return &Encoder{out: out} }

// Encode adds a run. A subagent is embedded again if its parent came before it.
func (e *Encoder) Encode(doc *trajectory.Document) error {
	var rest scan.Value
	if doc.Run.Format == Name {
		rest = scan.Parse(doc.Run.Residual)
	}
	for len(e.open) > 0 {
		last := e.open[len(e.open)-1]
		if rest.Get(parentKey).Int() == trajectory.Some(last.ordinal) && last.origin == doc.Run.Origin && last.path == doc.Run.Path &&
			len(last.children) < last.slots.Len() {
			break
		}
		if err := e.closeRun(); err != nil {
			return err
		}
	}
	run := &openRun{
		origin: strings.Clone(doc.Run.Origin), path: strings.Clone(doc.Run.Path),
		ordinal: doc.Run.Ordinal, slots: rest.Get(childrenKey),
	}
	if run.Open('{'); rest.Exists() {
		restoreRun(&run.Writer, doc, rest)
	} else {
		convertRun(&run.Writer, doc)
	}
	e.open = append(e.open, run)
	return nil
}

func (e *Encoder) closeRun() error {
	run := e.open[len(e.open)-1]
	e.open = e.open[:len(e.open)-1]
	if run.slots.Kind() == scan.Array {
		run.Name("subagent_trajectories").Open('[')
		for slot := range run.slots.Items() {
			if slot.Kind() != scan.Object {
				run.Copy(slot)
			} else if len(run.children) > 0 { // a filter may have left some out
				run.Literal(run.children[0])
				run.children = run.children[1:]
			}
		}
		run.Close(']')
	}
	run.Close('}')
	if len(e.open) == 0 {
		return e.out.Write(run.Bytes)
	}
	parent := e.open[len(e.open)-1]
	parent.children = append(parent.children, run.JSON())
	return nil
}

// Close writes what is still held.
func (e *Encoder) Close() error {
	for len(e.open) > 0 {
		if err := e.closeRun(); err != nil {
			return err
		}
	}
	return e.out.Close()
}

// Notes is empty: ATIF has room for everything.
func (e *Encoder) Notes() []string { return nil }
