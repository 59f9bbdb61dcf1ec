package snapshot

import (
	"bytes"
	"context"
	"io"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"chronicle/internal/format"
	"chronicle/location"
)

const (
	// Remote files up to prefetchSize are fetched ahead of the parsers, by so
	// many requests and within prefetchBudget. Larger ones are streamed.
	fetchers       = 64
	prefetchSize   = 16 << 20
	prefetchBudget = 64 << 20
)

// File is a source that is ready to be read.
type File struct {
	*Source
	Pin location.Object
	// Adapt, if set, may change the input of each attempt to decode.
	Adapt func(*format.Input)

	mount    *Mount
	fetched  bool
	body     []byte
	fetchErr error
}

// Open reads the stored bytes of f's pin.
func (f *File) Open(ctx context.Context) (io.ReadCloser, error) {
	if f.fetched {
		return io.NopCloser(bytes.NewReader(f.body)), f.fetchErr
	}
	return f.mount.Location.Bucket.Open(location.Bulk(f.mount.snapshot.Counted(ctx)), f.Pin, 0, -1)
}

func (f *File) fetch(ctx context.Context) {
	body, err := f.Open(ctx)
	if err == nil {
		buffer := bytes.NewBuffer(make([]byte, 0, f.Pin.Size+bytes.MinRead))
		_, err = buffer.ReadFrom(body)
		f.body = buffer.Bytes()
		_ = body.Close()
	}
	f.fetched, f.fetchErr = true, err
}

// Workers is how many goroutines Read runs work on.
func Workers() int { return runtime.GOMAXPROCS(0) }

// Read calls work once with the files of each batch, roughly in order, and
// stops at its first error. Calls with one worker number never overlap.
func (m *Mount) Read(ctx context.Context, batches [][]*Source, work func(ctx context.Context, worker int, files []*File) error) error {
	type job struct {
		files  []*File
		weight int64
	}
	budget := semaphore.NewWeighted(prefetchBudget)
	var next atomic.Int64
	// take returns the next batch, fetched if it is remote.
	take := func(ctx context.Context) (j job, ok bool) {
		i := int(next.Add(1) - 1)
		if i >= len(batches) || ctx.Err() != nil {
			return j, false
		}
		var ahead []*File
		for _, state := range m.Pins(batches[i]) {
			f := &File{Source: state.Source, Pin: state.Pin, mount: m}
			j.files = append(j.files, f)
			if !m.Location.IsLocal() && f.Opens() && j.weight+f.Pin.Size <= prefetchSize {
				j.weight, ahead = j.weight+f.Pin.Size, append(ahead, f)
			}
		}
		if budget.Acquire(ctx, j.weight) != nil {
			return j, false
		}
		for _, f := range ahead {
			f.fetch(ctx)
		}
		return j, true
	}

	group, groupCtx := errgroup.WithContext(ctx)
	source := take
	if !m.Location.IsLocal() {
		jobs := make(chan job, min(len(batches), 4096))
		var fetching errgroup.Group
		for range min(fetchers, len(batches)) {
			fetching.Go(func() error {
				for j, ok := take(groupCtx); ok; j, ok = take(groupCtx) {
					select {
					case jobs <- j:
					case <-groupCtx.Done():
					}
				}
				return nil
			})
		}
		group.Go(func() error {
			defer close(jobs)
			return fetching.Wait()
		})
		source = func(ctx context.Context) (job, bool) {
			j, ok := <-jobs
			return j, ok && ctx.Err() == nil
		}
	}
	for worker := range min(Workers(), len(batches)) {
		group.Go(func() error {
			for j, ok := source(groupCtx); ok; j, ok = source(groupCtx) {
				if err := work(groupCtx, worker, j.files); err != nil {
					return err
				}
				budget.Release(j.weight)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}
