package location

import (
	"io/fs"
	"os"
	"unsafe"

	"golang.org/x/sys/windows"
)

// basicInfo is FILE_BASIC_INFO, the one place that gives a file's change time.
type basicInfo struct {
	creation, access, write, change int64
	attributes, _                   uint32
}

// unixNano converts from 100 ns ticks since 1601.
func unixNano(ticks int64) int64 { return (ticks - 116444736000000000) * 100 }

func stampFile(f *os.File) (stamp, error) {
	var (
		id    windows.ByHandleFileInformation
		times basicInfo
	)
	h := windows.Handle(f.Fd())
	err := windows.GetFileInformationByHandle(h, &id)
	if err == nil {
		err = windows.GetFileInformationByHandleEx(h, windows.FileBasicInfo,
			(*byte)(unsafe.Pointer(&times)), uint32(unsafe.Sizeof(times)))
	}
	if err != nil {
		return stamp{}, &fs.PathError{Op: "stat", Path: f.Name(), Err: err}
	}
	s := stamp{
		dev:   uint64(id.VolumeSerialNumber),
		ino:   uint64(id.FileIndexHigh)<<32 | uint64(id.FileIndexLow),
		size:  int64(id.FileSizeHigh)<<32 | int64(id.FileSizeLow),
		mtime: unixNano(times.write),
		ctime: unixNano(times.change),
	}
	if id.FileAttributes&windows.FILE_ATTRIBUTE_DIRECTORY != 0 {
		s.kind = Folder
	}
	return s, nil
}

func stampPath(path string, followLink bool) (stamp, error) {
	if !followLink {
		info, err := os.Lstat(path)
		if err != nil {
			return stamp{}, err
		}
		// Junctions are irregular, and are links as far as a walk is concerned.
		if info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) != 0 {
			if _, err := os.Readlink(path); err == nil {
				return stamp{kind: Link, mtime: info.ModTime().UnixNano()}, nil
			}
		}
	}
	f, err := openShared(path, windows.FILE_READ_ATTRIBUTES)
	if err != nil {
		return stamp{}, err
	}
	defer func() { _ = f.Close() }()
	return stampFile(f)
}

func openRead(path string) (*os.File, error) { return openShared(path, windows.GENERIC_READ) }

// openShared leaves the file's writer free to append, rename and delete.
func openShared(path string, access uint32) (*os.File, error) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	const share = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	h, err := windows.CreateFile(name, access, share, nil, windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(h), path), nil
}

// syncFolder does nothing: Windows cannot flush a folder, and NTFS journals renames.
func syncFolder(string) error { return nil }
