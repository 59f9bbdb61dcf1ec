package transfer

import (
	"sync/atomic"

	"chronicle/internal/snapshot"
)

// Progress counts the files that an import has read. It is safe for concurrent
// use, and a nil one counts nothing.
type Progress struct{ filesDone, files, bytesDone, bytes atomic.Int64 }

// Now returns the counts.
func (p *Progress) Now() snapshot.Progress {
	return snapshot.Progress{SourcesDone: p.filesDone.Load(), SourcesTotal: p.files.Load(), BytesDone: p.bytesDone.Load(), BytesTotal: p.bytes.Load()}
}

func (p *Progress) expect(bytes int64) {
	if p != nil {
		p.files.Add(1)
		p.bytes.Add(bytes)
	}
}

func (p *Progress) done(bytes int64) {
	if p != nil {
		p.filesDone.Add(1)
		p.bytesDone.Add(bytes)
	}
}
