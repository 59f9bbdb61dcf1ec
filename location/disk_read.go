package location

import (
	"context"
	"fmt"
	"hash/crc32"
	"io"
	"os"
)

// span checks a requested range against a pin, and returns where it ends.
func span(obj Object, off, n int64) (end int64, err error) {
	if obj.Kind != File || off < 0 || off > obj.Size {
		return 0, fmt.Errorf("%w: %q is not a file with a byte at offset %d", ErrInvalid, obj.Key, off)
	}
	if n < 0 || n > obj.Size-off {
		return obj.Size, nil
	}
	return off + n, nil
}

func (disk) Open(ctx context.Context, obj Object, off, n int64) (io.ReadCloser, error) {
	path := pathOf(obj.Key)
	if obj.Version == specialVersion {
		return nil, fmt.Errorf("%s is %w", path, ErrSpecial)
	}
	end, err := span(obj, off, n)
	if err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	r := &fileReader{ctx: ctx, counters: countersOf(ctx), pin: obj, start: off, off: off, end: end}
	r.counters.Gets.Add(1)
	if r.file, err = openRead(path); isMissing(err) && obj.Version != "" {
		return nil, fmt.Errorf("%s %w: it was deleted", path, ErrChanged)
	} else if err != nil {
		return nil, localError(err)
	}
	r.opened, err = stampFile(r.file)
	if obj.Version == "" && r.opened.size == obj.Size && r.opened.kind == File && !r.opened.special {
		r.pin.Version = r.opened.version()
	}
	if err == nil && r.opened.version() != r.pin.Version && !r.opened.grewFrom(r.pin) {
		err = r.failure(ErrChanged)
	}
	if err != nil {
		_ = r.file.Close()
		return nil, err
	}
	return r, nil
}

// fileReader reads a range of a pinned file, and checks the pin again at its end.
type fileReader struct {
	ctx             context.Context
	counters        *Counters
	file            *os.File
	pin             Object
	opened          stamp
	start, off, end int64
	sum             uint32 // of the bytes handed out
	err             error
}

func (r *fileReader) Read(p []byte) (int, error) {
	if r.err == nil {
		r.err = r.ctx.Err()
	}
	if r.err == nil && r.off == r.end {
		r.err = r.verdict()
	}
	if r.err != nil {
		return 0, r.err
	}
	n, err := r.file.ReadAt(p[:min(int64(len(p)), r.end-r.off)], r.off)
	r.off += int64(n)
	r.sum = crc32.Update(r.sum, crc32.IEEETable, p[:n])
	r.counters.BytesRead.Add(int64(n))
	if err == io.EOF {
		err = r.failure(ErrChanged)
	}
	r.err = err
	return n, err
}

// verdict is the error that follows the last byte.
func (r *fileReader) verdict() error {
	now, err := stampFile(r.file)
	switch {
	case err != nil:
		return err
	case now.version() == r.pin.Version:
		return io.EOF
	case !now.grewFrom(r.pin):
		return r.failure(ErrChanged)
	case now != r.opened:
		// A file rewritten in place can end up longer too. It only grew if the
		// bytes already handed out are still there.
		again := crc32.NewIEEE()
		if _, err := io.Copy(again, io.NewSectionReader(r.file, r.start, r.end-r.start)); err != nil {
			return err
		}
		if again.Sum32() != r.sum {
			return r.failure(ErrChanged)
		}
	}
	return r.failure(ErrGrew)
}

func (r *fileReader) failure(class error) error { return fmt.Errorf("%s %w", r.file.Name(), class) }

func (r *fileReader) Close() error { return r.file.Close() }
