//go:build unix

package location

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

func stampOf(st *unix.Stat_t) stamp {
	s := stamp{dev: uint64(st.Dev), ino: st.Ino, size: st.Size, mtime: st.Mtim.Nano(), ctime: st.Ctim.Nano()}
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFREG:
	case unix.S_IFDIR:
		s.kind = Folder
	case unix.S_IFLNK:
		s.kind = Link
	default:
		s.special = true
	}
	return s
}

func stampAt(dirfd int, name string, flags int) (stamp, error) {
	var st unix.Stat_t
	err := uninterrupted(func() error { return unix.Fstatat(dirfd, name, &st, flags) })
	return stampOf(&st), err
}

func stampPath(path string, followLink bool) (stamp, error) {
	flags := unix.AT_SYMLINK_NOFOLLOW
	if followLink {
		flags = 0
	}
	s, err := stampAt(unix.AT_FDCWD, path, flags)
	if err != nil {
		return s, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	return s, nil
}

func stampFile(f *os.File) (stamp, error) {
	var st unix.Stat_t
	if err := uninterrupted(func() error { return unix.Fstat(int(f.Fd()), &st) }); err != nil {
		return stamp{}, &fs.PathError{Op: "stat", Path: f.Name(), Err: err}
	}
	return stampOf(&st), nil
}

// openRead does not block even if a pipe has taken the file's place.
func openRead(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
}

// syncFolder makes a rename within path durable, where the file system can.
func syncFolder(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	if err = dir.Sync(); errors.Is(err, unix.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		err = nil
	}
	return errors.Join(err, dir.Close())
}

// uninterrupted repeats a system call that a signal cut short, as network and
// FUSE file systems allow.
func uninterrupted(call func() error) error {
	for {
		if err := call(); err != unix.EINTR {
			return err
		}
	}
}
