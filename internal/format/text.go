package format

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"chronicle/internal/fault"
)

// maxZstdWindow is the most that the zstd command itself takes without a flag.
const maxZstdWindow = 128 << 20

// content is a file without its compression.
type content struct {
	*bufio.Reader
	stored io.ReadCloser
	zstd   *zstd.Decoder
}

// Decompress reads the bytes of a file, after gzip or zstd if it has either.
// It applies no limit.
func Decompress(in Input) (io.ReadCloser, error) {
	c, err := openContent(in)
	if err != nil {
		return nil, err
	}
	return c, nil
}

// openText reads a file as UTF-8, whatever its compression and byte order mark.
func openText(in Input) (io.ReadCloser, error) {
	c, err := openContent(in)
	if err != nil {
		return nil, err
	}
	// UTF-8 goes around the transformer, which would copy every byte.
	if mark, _ := c.Peek(1); len(mark) == 0 || mark[0] < 0xfe {
		return c, nil
	}
	return struct {
		io.Reader
		io.Closer
	}{transform.NewReader(c, unicode.BOMOverride(transform.Nop)), c}, nil
}

func openContent(in Input) (*content, error) {
	stored, err := in.Open()
	if err != nil {
		return nil, fmt.Errorf("open: %w", err)
	}
	c := &content{stored: stored}
	r := bufio.NewReaderSize(&storedReader{Reader: stored}, 16)
	magic, _ := r.Peek(4) // an error comes again with the first read
	switch suffix := in.Name[len(TrimCompression(in.Name)):]; {
	case len(magic) == 0:
	case strings.HasPrefix(string(magic), "\x1f\x8b") || strings.EqualFold(suffix, ".gz"):
		z, err := gzip.NewReader(bufio.NewReaderSize(r, 64<<10))
		if err != nil {
			return nil, errors.Join(compressionError("gzip", err), c.Close())
		}
		r = bufio.NewReaderSize(&decompressor{Reader: z, name: "gzip"}, 16)
	case string(magic) == "\x28\xb5\x2f\xfd" || suffix != "":
		c.zstd, err = zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return nil, errors.Join(err, c.Close())
		}
		r = bufio.NewReaderSize(&decompressor{Reader: c.zstd, name: "zstd"}, 16)
	}
	c.Reader = r
	return c, nil
}

func (c *content) Close() error {
	if c.zstd != nil {
		c.zstd.Close()
	}
	return c.stored.Close()
}

// readError is a failure of the file's storage, and not of its content.
type readError struct{ error }

func (e readError) Unwrap() error { return e.error }

// storedReader marks the errors of storage, and repeats them.
type storedReader struct {
	io.Reader
	err error
}

func (r *storedReader) Read(p []byte) (n int, _ error) {
	if r.err == nil {
		if n, r.err = r.Reader.Read(p); r.err != nil && r.err != io.EOF {
			r.err = readError{fmt.Errorf("read: %w", r.err)}
		}
	}
	return n, r.err
}

// decompressor explains the errors of a compressed stream, and repeats them.
type decompressor struct {
	io.Reader
	name string
	err  error
}

func (d *decompressor) Read(p []byte) (n int, _ error) {
	if d.err == nil {
		if n, d.err = d.Reader.Read(p); d.err != nil && d.err != io.EOF {
			d.err = compressionError(d.name, d.err)
		}
	}
	return n, d.err
}

func compressionError(name string, err error) error {
	if _, ok := errors.AsType[readError](err); ok {
		return err
	}
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		err = ErrTruncated
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return fault.Limit.Errorf("its zstd window is over the limit of 128 MiB: compress it again with --long=27 or less")
	}
	return readError{fault.Invalid.Errorf("broken %s compression: %w", name, err)}
}
