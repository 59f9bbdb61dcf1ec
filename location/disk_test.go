//go:build unix

package location_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"chronicle/location"
)

func check(err error) { must(0, err) }

// tempFolder returns an empty folder, and a function that names paths in it.
func tempFolder(t testing.TB) (*location.Location, func(rel string) string) {
	l := must(location.Parse(t.TempDir(), location.Options{}))
	return l, func(rel string) string { return filepath.Join(l.String(), rel) }
}

// settled pins a file once the clock has moved past its stamp.
func settled(t *testing.T, l *location.Location, rel string) location.Object {
	for {
		if obj := must(l.Bucket.Stat(t.Context(), l.Key+"/"+rel)); !obj.Racy {
			return obj
		}
		time.Sleep(5 * time.Millisecond)
	}
}

func appendTo(path, text string) {
	f := must(os.OpenFile(path, os.O_APPEND|os.O_WRONLY, 0))
	must(f.WriteString(text))
	check(f.Close())
}

func TestFileChangedInPlace(t *testing.T) {
	for name, c := range map[string]struct {
		change func(path string, pin location.Object)
		grew   bool
	}{
		"appended":  {func(path string, _ location.Object) { appendTo(path, "more") }, true},
		"truncated": {func(path string, _ location.Object) { check(os.Truncate(path, 5)) }, false},
		"same size and mtime": {func(path string, pin location.Object) {
			check(os.WriteFile(path, []byte("NEW TEXT"), 0))
			check(os.Chtimes(path, time.Time{}, pin.ModTime))
		}, false},
		"rewritten longer": {func(path string, _ location.Object) { check(os.WriteFile(path, []byte("NEW, LONGER TEXT"), 0)) }, false},
	} {
		t.Run(name, func(t *testing.T) {
			l, path := tempFolder(t)
			put(t, l, "f", "old text")
			pin := settled(t, l, "f")
			r := must(l.Bucket.Open(t.Context(), pin, 0, -1))
			must(io.ReadFull(r, make([]byte, 4)))
			c.change(path("f"), pin)
			rest, err := io.ReadAll(r)
			wantError(t, errors.Join(err, r.Close()), location.ErrChanged)
			if errors.Is(err, location.ErrGrew) != c.grew || c.grew && string(rest) != "text" {
				t.Errorf("read %q, then %v", rest, err)
			}
			_, err = read(t.Context(), l, pin, 0, -1)
			wantError(t, err, location.ErrChanged)
		})
	}
}

func TestLogThatGrewIsReadToItsPin(t *testing.T) {
	l, path := tempFolder(t)
	pin := put(t, l, "f", "one\n")
	appendTo(path("f"), "two\n")
	got, err := read(t.Context(), l, pin, 0, -1)
	if wantError(t, err, location.ErrGrew); got != "one\n" {
		t.Errorf("read %q", got)
	}
}

func TestPipesNeverBlock(t *testing.T) {
	l, path := tempFolder(t)
	pin := put(t, l, "f", "text")
	check(os.Remove(path("f")))
	check(syscall.Mkfifo(path("f"), 0o600))
	_, err := read(t.Context(), l, pin, 0, -1)
	wantError(t, err, location.ErrChanged)
	_, err = read(t.Context(), l, must(list(t.Context(), l, "", ""))[0], 0, -1)
	wantError(t, err, location.ErrSpecial)
	_, err = list(t.Context(), l, "f", "")
	wantError(t, err, location.ErrNotFound)
	_, err = location.Parse(path("f"), location.Options{})
	wantError(t, err, location.ErrSpecial)
}

func TestLinks(t *testing.T) {
	l, path := tempFolder(t)
	put(t, l, "a/f", "text")
	put(t, l, "b/g", "")
	for link, target := range map[string]string{"file": "a/f", "a/to-b": "../b", "b/to-a": "../a", "a/up": "..", "self": "self", "dangling": "none"} {
		check(os.Symlink(target, path(link)))
	}
	follow := func(rel string) (location.Object, error) {
		return l.Follow(t.Context(), must(l.Bucket.Stat(t.Context(), l.Key+"/"+rel)))
	}
	if obj := must(follow("file")); obj.Key != l.Key+"/file" || must(read(t.Context(), l, obj, 0, -1)) != "text" {
		t.Errorf("followed to %+v", obj)
	}
	for rel, want := range map[string]error{"a/to-b": nil, "a/up": location.ErrLoop, "self": location.ErrLoop, "dangling": location.ErrNotFound} {
		_, err := follow(rel)
		wantError(t, err, want)
	}
	wantNames(t, names(l, must(walk(t.Context(), l, location.WalkOptions{}))),
		"a/", "a/f", "a/up", "a/to-b", "a/to-b/g", "a/to-b/to-a", "b/", "b/g", "b/to-a", "b/to-a/f", "b/to-a/up", "b/to-a/to-b",
		"file", "self", "dangling")

	t.Chdir(path("a/to-b"))
	for typed, want := range map[string]string{".": "b", "to-a/to-b/../a/f": "a/f", "to-a/new/store/": "a/new/store", "file://" + path("a/to-b/%67"): "b/g"} {
		if got := must(location.Parse(typed, location.Options{})).String(); got != path(want) {
			t.Errorf("%s is %s, want %s", typed, got, path(want))
		}
	}
}

func TestWritesArePrivate(t *testing.T) {
	l, path := tempFolder(t)
	must(putIf(t.Context(), l, "a/b/f", "text", location.Condition{Absent: true}))
	for _, rel := range []string{"a", "a/b", "a/b/f"} {
		if mode := must(os.Stat(path(rel))).Mode(); mode&0o077 != 0 {
			t.Errorf("%s has mode %v", rel, mode)
		}
	}
}

func TestWideWalk(t *testing.T) {
	l, path := tempFolder(t)
	for i := range 1500 {
		check(os.WriteFile(path(fmt.Sprint("file-", i)), []byte("x"), 0o600))
		check(os.MkdirAll(path(fmt.Sprint("folder-", i%300, "/", i)), 0o700))
	}
	descriptors := func() int { return len(must(os.ReadDir("/dev/fd"))) }
	before := descriptors()
	// A Reader of another type takes the plain walk, which must agree.
	wrapped := l.At(l.Key)
	wrapped.Bucket = struct{ location.Bucket }{l.Bucket}
	all, size := must(walk(t.Context(), l, location.WalkOptions{})), int64(0)
	for _, obj := range all {
		size += obj.Size
	}
	if len(all) != 3300 || size != 1500 {
		t.Errorf("%d children of %d bytes", len(all), size)
	}
	wantNames(t, names(l, must(walk(t.Context(), wrapped, location.WalkOptions{}))), names(l, all)...)

	stop := errors.New("stop")
	wantError(t, location.Walk(t.Context(), l.Bucket, l.Key, location.WalkOptions{}, func(dir string, children []location.Object) ([]location.Object, error) {
		if strings.HasSuffix(dir, "/700") {
			return nil, stop
		} else if dir == l.Key {
			check(os.RemoveAll(path("folder-7")))
		}
		return children, nil // files and vanished folders are passed over
	}), stop)
	if after := descriptors(); after > before {
		t.Errorf("%d descriptors leaked", after-before)
	}
}

func BenchmarkWalk(b *testing.B) {
	l, path := tempFolder(b)
	for i := range 10000 {
		dir := path(fmt.Sprint(i/1000, "/trial-", i))
		check(os.MkdirAll(dir, 0o700))
		check(os.WriteFile(dir+"/trajectory.json", nil, 0o600))
	}
	b.ReportAllocs()
	for b.Loop() {
		check(location.Walk(b.Context(), l.Bucket, l.Key, location.WalkOptions{}, func(_ string, children []location.Object) ([]location.Object, error) {
			if children[0].Kind == location.File {
				return nil, nil
			}
			return children, nil
		}))
	}
}
