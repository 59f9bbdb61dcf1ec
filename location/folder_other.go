//go:build !linux

package location

import (
	"io/fs"
	"os"
	"strings"
	"syscall"
)

// folder is a directory that is read through its path.
type folder struct{ key string }

func openFolder(_ *folder, key string) (folder, error) {
	// Checked first because opening a pipe would block.
	info, err := os.Stat(pathOf(key))
	if err == nil && !info.IsDir() {
		err = &fs.PathError{Op: "list", Path: pathOf(key), Err: syscall.ENOTDIR}
	}
	return folder{key}, err
}

func (f *folder) close() {}

func (f *folder) stamp(child Object) (stamp, error) { return stampPath(pathOf(child.Key), false) }

// names returns the keys and kinds of the children that opts selects.
func (f *folder) names(opts WalkOptions) ([]Object, error) {
	entries, err := os.ReadDir(pathOf(f.key))
	if err != nil {
		return nil, err
	}
	var children []Object
	for _, entry := range entries {
		child := Object{Key: JoinKey(f.key, entry.Name())}
		switch {
		case !strings.HasPrefix(entry.Name(), opts.NamePrefix):
			continue
		case entry.Type()&(fs.ModeSymlink|fs.ModeIrregular) != 0:
			child.Kind = Link
		case entry.IsDir():
			child.Kind = Folder
		case !opts.wants(entry.Name()):
			continue
		}
		children = append(children, child)
	}
	return children, nil
}
