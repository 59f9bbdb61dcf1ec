package testserver

import (
	"bytes"
	"context"
	"errors"
	"io/fs"

	"golang.org/x/sync/errgroup"

	"chronicle/location"
)

// Upload copies the regular files of a tree, such as os.DirFS(dir) or an
// fstest.MapFS, to the same paths under a location.
func Upload(ctx context.Context, files fs.FS, to *location.Location) error {
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(16)
	err := fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		g.Go(func() error {
			data, err := fs.ReadFile(files, path)
			if err == nil {
				_, err = Put(ctx, to, path, data)
			}
			return err
		})
		return nil
	})
	return errors.Join(err, g.Wait())
}

// Put writes one object under a location. rel is taken literally.
func Put(ctx context.Context, to *location.Location, rel string, data []byte) (location.Object, error) {
	return to.Bucket.Put(ctx, location.JoinKey(to.Key, rel), bytes.NewReader(data), int64(len(data)), location.Condition{})
}

// Filled creates a bucket that holds files under the prefix "data", and returns
// that prefix.
func (s *Server) Filled(ctx context.Context, files fs.FS) (*location.Location, error) {
	root, err := s.Bucket(ctx)
	if err != nil {
		return nil, err
	}
	data := root.At("data")
	return data, Upload(ctx, files, data)
}
