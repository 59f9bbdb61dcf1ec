package output

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"

	"chronicle/internal/fault"
)

// File makes what write writes appear at path whole, or not at all, readable
// by its owner only. A file that holds data is replaced only with overwrite.
func File(path string, overwrite bool, write func(io.Writer) error) error {
	info, err := os.Stat(path)
	switch {
	case err != nil:
	case info.IsDir():
		return fault.Invalid.Errorf("%s is a folder; name a file", path)
	case !info.Mode().IsRegular(): // a pipe or a device cannot be renamed over
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return cmp.Or(write(file), file.Close())
	case info.Size() > 0 && !overwrite:
		return fault.Conflict.Errorf("%s exists; --overwrite replaces it", path)
	default:
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".chronicle-*.tmp")
	if err != nil {
		return fault.KindOf(err).Errorf("cannot write %s: %w", path, errors.Unwrap(err))
	}
	if err = cmp.Or(write(file), file.Sync(), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}
