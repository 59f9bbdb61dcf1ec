package columnar

import (
	"cmp"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/parquet-go/parquet-go"
)

// Span is the bytes, or the rows, from Start up to End.
type Span struct{ Start, End int64 }

// Len is the length of s.
func (s Span) Len() int64 { return s.End - s.Start }

// Merge sorts spans, and joins those that are at most gap apart.
func Merge(spans []Span, gap int64) []Span {
	var merged []Span
	for _, s := range slices.SortedFunc(slices.Values(spans), func(a, b Span) int { return cmp.Compare(a.Start, b.Start) }) {
		if last := len(merged) - 1; last >= 0 && s.Start <= merged[last].End+gap {
			merged[last].End = max(merged[last].End, s.End)
		} else if s.Len() > 0 {
			merged = append(merged, s)
		}
	}
	return merged
}

// piece is some bytes of a file.
type piece struct {
	start int64
	data  []byte
}

// pieces reads as a file whose other bytes are zero: the Parquet reader looks
// ahead of the pages that it decodes.
type pieces []piece

func (p *pieces) ReadAt(b []byte, off int64) (int, error) {
	clear(b)
	for _, piece := range *p {
		if from := max(off, piece.start); from < off+int64(len(b)) && from < piece.start+int64(len(piece.data)) {
			copy(b[from-off:], piece.data[from-piece.start:])
		}
	}
	return len(b), nil
}

// Layout is a Parquet file of which only the tail has been read. It says where
// the rest lies. It is not safe for concurrent use.
type Layout struct {
	file   *parquet.File
	pieces pieces // the tail, then the pages being decoded
}

// ReadTail returns the end of a Parquet file: its footer and its page indexes.
func ReadTail(size int64, read func(Span) ([]byte, error)) ([]byte, error) {
	const trailer, guess = 8, 16 << 10
	var tail []byte
	extend := func(start int64) error {
		have := size - int64(len(tail))
		if start < 0 {
			return errors.New("the Parquet footer lies outside the file")
		} else if start >= have {
			return nil
		}
		more, err := read(Span{start, have})
		tail = slices.Concat(more, tail)
		return err
	}
	if err := extend(min(size-trailer, max(0, size-guess))); err != nil {
		return nil, err
	}
	footer := int64(binary.LittleEndian.Uint32(tail[len(tail)-trailer:]))
	// The page indexes lie before the footer, and are usually smaller than it.
	if start := size - trailer - footer; start < size-int64(len(tail)) {
		if err := extend(min(start, max(0, start-footer))); err != nil {
			return nil, err
		}
	}
	layout, err := NewLayout(tail, size)
	if err != nil {
		return nil, err
	}
	start := size
	for _, group := range layout.file.Metadata().RowGroups {
		for _, chunk := range group.Columns {
			start = min(start, cmp.Or(chunk.OffsetIndexOffset, size), cmp.Or(chunk.ColumnIndexOffset, size))
		}
	}
	err = extend(start)
	return tail, err
}

// NewLayout parses what ReadTail returned.
func NewLayout(tail []byte, size int64) (*Layout, error) {
	l := &Layout{pieces: pieces{{size - int64(len(tail)), tail}}}
	var err error
	l.file, err = parquet.OpenFile(&l.pieces, size,
		parquet.SkipMagicBytes(true), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	return l, err
}

// Groups returns the rows of each row group.
func (l *Layout) Groups() []Span {
	var groups []Span
	var row int64
	for _, group := range l.file.RowGroups() {
		groups = append(groups, Span{row, row + group.NumRows()})
		row += group.NumRows()
	}
	return groups
}

// Chunks returns the bytes of a column in every row group.
func (l *Layout) Chunks(column string) []Span {
	leaf, ok := l.file.Schema().Lookup(column)
	if !ok {
		return nil
	}
	var chunks []Span
	for _, group := range l.file.Metadata().RowGroups {
		meta := &group.Columns[leaf.ColumnIndex].MetaData
		start := cmp.Or(meta.DictionaryPageOffset, meta.DataPageOffset)
		chunks = append(chunks, Span{start, start + meta.TotalCompressedSize})
	}
	return chunks
}
