// Package format recognizes trajectory files by their content and decodes
// them into rows.
package format

import (
	"context"
	"errors"
	"io"
	"strings"

	"chronicle/internal/trajectory"
)

// Version changes whenever the same bytes may decode to different rows. It is
// part of the row cache's key.
const Version = 1

// ErrTruncated marks a JSON document that ends early, which a writer may yet finish.
var ErrTruncated = errors.New("the document ends early")

// Limits bound what one source may cost, after decompression.
type Limits struct {
	SourceBytes int64 // --max-source-bytes
	RecordBytes int64 // --max-record-bytes
	Depth       int   // --max-depth
}

// DefaultLimits returns the documented defaults.
func DefaultLimits() Limits {
	return Limits{SourceBytes: 64 << 30, RecordBytes: 256 << 20, Depth: 1000}
}

// Input is one file to decode.
type Input struct {
	// Name is the file's base name. It gives the stem and the compression.
	Name string
	// Size is the stored size, or -1 if unknown.
	Size int64
	// Open reads the stored bytes from the start. A decoder may call it more
	// than once, and reads to io.EOF any pass whose rows it emits.
	Open   func() (io.ReadCloser, error)
	Limits Limits
}

// Sink takes the rows of one file, in any number of batches. A batch and its
// strings are valid only during the call. The rows of one run arrive in order.
type Sink func(*trajectory.Batch) error

// Decode recognizes in and sends its rows to sink. A file that holds no runs
// is no error: Summary.Skipped says why. After an error the rows already sent
// are void, and the summary holds only the format, if known. Errors from Open,
// Read and sink are wrapped; bad content is fault.Invalid, and a limit is
// fault.Limit. Errors give the line or offset, and callers add the file.
func Decode(ctx context.Context, in Input, sink Sink) (trajectory.Summary, error) {
	return trajectory.Summary{Root: -1, Skipped: "no decoder"}, nil
}

// TrimCompression returns name without its .gz or .zst suffix, in any case.
func TrimCompression(name string) string {
	for _, suffix := range []string{".gz", ".zst"} {
		if hasSuffixFold(name, suffix) {
			return name[:len(name)-len(suffix)]
		}
	}
	return name
}

// IsCandidate reports whether a file of this name may hold trajectories.
func IsCandidate(name string) bool {
	name = TrimCompression(name)
	for _, suffix := range []string{".json", ".jsonl", ".ndjson", ".traj", ".eval"} {
		if hasSuffixFold(name, suffix) {
			return true
		}
	}
	return false
}

func hasSuffixFold(s, suffix string) bool {
	return len(s) >= len(suffix) && strings.EqualFold(s[len(s)-len(suffix):], suffix)
}
