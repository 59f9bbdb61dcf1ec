package driver

import (
	"context"
	"crypto/md5"
	"io"

	"golang.org/x/sync/errgroup"
)

// WriteIDField is the object metadata that holds an Upload's WriteID.
const WriteIDField = "chroniclewrite"

// Upload is one write.
type Upload struct {
	Key  string
	Body *io.SectionReader
	// Absent and Version are the write's condition.
	Absent  bool
	Version string
	// WriteID is stored with the object, so that a writer who lost the reply
	// can recognize its own work.
	WriteID string
}

// PartSize is the most that one request uploads, unless that would take more
// than maxParts.
const (
	PartSize = 16 << 20
	maxParts = 10000
)

// Part is a piece of an Upload.
type Part struct {
	body *io.SectionReader
	MD5  []byte
}

// Size is the part's length.
func (p Part) Size() int64 { return p.body.Size() }

// Open starts at the part's beginning. Each attempt needs a reader of its own,
// since the transport may still be reading the last one.
func (p Part) Open() *io.SectionReader { return io.NewSectionReader(p.body, 0, p.Size()) }

// NewPart checksums body, and so finds a short or unreadable one before any of
// it is sent.
func NewPart(body *io.SectionReader) (Part, error) {
	p, sum := Part{body: body}, md5.New()
	_, err := io.CopyN(sum, p.Open(), p.Size())
	if err == io.EOF {
		err = io.ErrUnexpectedEOF
	}
	p.MD5 = sum.Sum(nil)
	return p, err
}

// Parts cuts the body into one part or more.
func (u Upload) Parts() ([]Part, error) {
	var parts []Part
	size := u.Body.Size()
	step := max(PartSize, size/maxParts+1)
	for off := int64(0); off == 0 || off < size; off += step {
		p, err := NewPart(io.NewSectionReader(u.Body, off, min(step, size-off)))
		if err != nil {
			return nil, err
		}
		parts = append(parts, p)
	}
	return parts, nil
}

// EachPart sends parts, a few at a time, and starts none after a failure.
func EachPart(parts []Part, send func(i int, p Part) error) error {
	g, failed := errgroup.WithContext(context.Background())
	g.SetLimit(4)
	for i, p := range parts {
		g.Go(func() error {
			if failed.Err() != nil {
				return nil
			}
			return send(i, p)
		})
	}
	return g.Wait()
}
