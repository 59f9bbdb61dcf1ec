package location_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"chronicle/internal/testserver"
	"chronicle/location"
)

// rig is one empty prefix, reached directly and through a proxy.
type rig struct {
	direct, proxied *location.Location
	proxy           *testserver.Proxy
}

// remoteCases are what every object store must do besides conform.
var remoteCases = map[string]func(*testing.T, rig){
	"missing bucket":          testMissingBucket,
	"access to a prefix only": testPrefixPolicy,
	"folder markers":          testFolderMarkers,
	"literal keys":            testLiteralKeys,
	"403 is not absence":      testForbidden,
	"random faults":           testRandomFaults,
	"cut bodies resume":       testResume,
	"replaced while read":     testReplacedWhileRead,
	"ignored condition":       testIgnoredCondition,
	"lost reply to a put":     testLostReply,
	"lost to a later put":     testLostReplyThenRival,
	"open readers":            testOpenReadersHoldNoSlot,
	"requests are counted":    testCounters,
}

// once returns a hook that applies fault to the first request that matches.
func once(match func(*http.Request) bool, fault testserver.Fault) func(*http.Request) testserver.Fault {
	var done atomic.Bool
	return func(r *http.Request) testserver.Fault {
		if match(r) && !done.Swap(true) {
			return fault
		}
		return testserver.None
	}
}

func isWrite(r *http.Request) bool { return r.Method == http.MethodPut || r.Method == http.MethodPost }

func testMissingBucket(t *testing.T, r rig) {
	l := must(r.proxy.Locate(string(r.proxy.Kind) + "://no-such-bucket/x"))
	_, err := walk(t.Context(), l, location.WalkOptions{})
	wantError(t, err, location.ErrNotFound, `no bucket "no-such-bucket"`)
}

func testPrefixPolicy(t *testing.T, r rig) {
	r.proxy.Set(testserver.Behavior{Before: func(req *http.Request) testserver.Fault {
		if strings.HasSuffix(req.URL.Path, "/root") {
			return testserver.Forbidden
		}
		return testserver.None
	}})
	_, err := r.proxied.Root(t.Context())
	wantError(t, err, location.ErrDenied)
	put(t, r.direct, "f", "text")
	if got := must(r.proxied.Root(t.Context())); got.Kind != location.Folder {
		t.Errorf("the prefix is %+v", got)
	}
}

func testFolderMarkers(t *testing.T, r rig) {
	for _, rel := range []string{"a/", "a/f", "empty/"} {
		put(t, r.direct, rel, "")
	}
	wantNames(t, names(r.direct, must(walk(t.Context(), r.direct, location.WalkOptions{}))), "a/", "a/f", "empty/")
	wantNames(t, names(r.direct, must(list(t.Context(), r.direct, "a", ""))), "a/f")
	_, err := r.direct.At("root/empty").Root(t.Context())
	wantError(t, err, location.ErrNotFound)
}

func testLiteralKeys(t *testing.T, r rig) {
	if r.proxy.Kind == testserver.S3 {
		t.Skip("MinIO refuses these keys")
	}
	for _, rel := range []string{"a", "a/b", "a//b", "a/../b", "/c/d"} {
		put(t, r.direct, rel, rel)
	}
	if root := must(r.direct.At("root/a").Root(t.Context())); root.Kind != location.Folder {
		t.Error("an object hides the folder of its name")
	}
	all := must(walk(t.Context(), r.direct, location.WalkOptions{}))
	wantNames(t, names(r.direct, all), "a", "a/", "a/b", "a//b", "a/../", "a/../b", "/c/", "/c/d")
	for _, obj := range all {
		if obj.Kind == location.File && "root/"+must(read(t.Context(), r.direct, obj, 0, -1)) != obj.Key {
			t.Errorf("%q holds another object's bytes", obj.Key)
		}
	}
}

func testForbidden(t *testing.T, r rig) {
	obj := put(t, r.direct, "f", "text")
	r.proxy.Set(testserver.Behavior{Before: func(*http.Request) testserver.Fault { return testserver.Forbidden }})
	_, statErr := r.proxied.Bucket.Stat(t.Context(), obj.Key)
	_, readErr := read(t.Context(), r.proxied, obj, 0, -1)
	_, walkErr := walk(t.Context(), r.proxied, location.WalkOptions{})
	_, putErr := putIf(t.Context(), r.proxied, "f", "", location.Condition{Absent: true})
	for _, err := range []error{statErr, readErr, walkErr, putErr, r.proxied.Bucket.Delete(t.Context(), obj.Key)} {
		if wantError(t, err, location.ErrDenied, "HTTP 403", r.direct.URI()); errors.Is(err, location.ErrNotFound) || errors.Is(err, location.ErrChanged) {
			t.Errorf("%v has a second class", err)
		}
	}
	if n := r.proxy.Counts().Requests; n != 5 {
		t.Errorf("5 refused calls made %d requests", n)
	}
}

func testRandomFaults(t *testing.T, r rig) {
	r.proxy.Set(testserver.Behavior{FaultRate: 0.2, Seed: 1})
	text := func(key string) string { return strings.Repeat(key, 500) }
	var g errgroup.Group
	const files = 40
	for i := range files {
		g.Go(func() error {
			rel := fmt.Sprintf("%d/%d", i%5, i)
			_, err := putIf(t.Context(), r.proxied, rel, text("root/"+rel), location.Condition{Absent: true})
			return err
		})
	}
	wantError(t, g.Wait(), nil)
	want := names(r.direct, must(walk(t.Context(), r.direct, location.WalkOptions{})))
	var all []location.Object
	for range 10 {
		all = must(walk(t.Context(), r.proxied, location.WalkOptions{}))
		wantNames(t, names(r.direct, all), want...)
	}
	for _, obj := range all {
		g.Go(func() error {
			if obj.Kind != location.File {
				return nil
			}
			got, err := read(location.Bulk(t.Context()), r.proxied, obj, 0, -1)
			if err == nil && got != text(obj.Key) {
				t.Errorf("%s was read wrongly", obj.Key)
			}
			return err
		})
	}
	if wantError(t, g.Wait(), nil); len(all) != files+5 || r.proxy.Counts().Faults < 10 {
		t.Errorf("%d children, %+v", len(all), r.proxy.Counts())
	}
}

func testResume(t *testing.T, r rig) {
	text := noise(2 << 20)
	obj := put(t, r.direct, "f", text)
	var gets atomic.Int32
	r.proxy.Set(testserver.Behavior{Before: func(*http.Request) testserver.Fault {
		if gets.Add(1) <= 4 {
			return testserver.CutBody
		}
		return testserver.None
	}})
	var counters location.Counters
	if must(read(location.WithCounters(t.Context(), &counters), r.proxied, obj, 10, -1)) != text[10:] {
		t.Error("read other bytes than were written")
	}
	if gets.Load() != 5 || counters.BytesRead.Load() != obj.Size-10 {
		t.Errorf("%d requests fetched %d bytes", gets.Load(), counters.BytesRead.Load())
	}
}

func testReplacedWhileRead(t *testing.T, r rig) {
	obj := put(t, r.direct, "f", strings.Repeat("o", 1000))
	r.proxy.Set(testserver.Behavior{Before: once(testserver.IsGet, testserver.CutBody)})
	reader := must(r.proxied.Bucket.Open(t.Context(), obj, 0, -1))
	put(t, r.direct, "f", strings.Repeat("n", 1000))
	got, err := io.ReadAll(reader)
	if wantError(t, errors.Join(err, reader.Close()), location.ErrChanged); string(got) != strings.Repeat("o", 500) {
		t.Errorf("read %q", got)
	}
}

func testIgnoredCondition(t *testing.T, r rig) {
	if r.proxy.Kind != testserver.GCS {
		t.Skip("the condition is signed")
	}
	obj := put(t, r.direct, "f", "old")
	put(t, r.direct, "f", "new")
	r.proxy.Set(testserver.Behavior{Before: func(req *http.Request) testserver.Fault {
		req.URL.RawQuery = "alt=media"
		req.Header.Del("Range")
		return testserver.None
	}})
	_, err := read(t.Context(), r.proxied, obj, 0, -1)
	wantError(t, err, location.ErrChanged)
	if got := must(read(t.Context(), r.proxied, must(r.direct.Bucket.Stat(t.Context(), obj.Key)), 1, 1)); got != "e" {
		t.Errorf("with the range ignored, read %q", got)
	}
}

func testLostReply(t *testing.T, r rig) {
	cond := location.Condition{Absent: true}
	for _, text := range []string{"created", "replaced"} {
		r.proxy.Set(testserver.Behavior{Before: once(isWrite, testserver.LostReply)})
		obj, err := putIf(t.Context(), r.proxied, "f", text, cond)
		if wantError(t, err, nil); must(read(t.Context(), r.direct, obj, 0, -1)) != text || r.proxy.Counts().Faults != 1 {
			t.Errorf("%q was not written through one fault", text)
		}
		cond = location.Condition{Version: obj.Version}
	}
}

func testLostReplyThenRival(t *testing.T, r rig) {
	old := put(t, r.direct, "f", "old")
	var writes atomic.Int32
	r.proxy.Set(testserver.Behavior{Before: func(req *http.Request) testserver.Fault {
		if isWrite(req) && writes.Add(1) == 1 {
			return testserver.LostReply
		} else if isWrite(req) {
			must(putIf(t.Context(), r.direct, "f", "built on ours", location.Condition{}))
		}
		return testserver.None
	}})
	_, err := putIf(t.Context(), r.proxied, "f", "ours", location.Condition{Version: old.Version})
	if wantError(t, err, location.ErrUncertain); errors.Is(err, location.ErrConflict) {
		t.Error("a write that took effect was reported as a conflict")
	}
}

func testOpenReadersHoldNoSlot(t *testing.T, r rig) {
	obj := put(t, r.direct, "f", noise(600<<10))
	ctx := location.Background(t.Context())
	for range 17 { // one more than the class admits
		reader := must(r.direct.Bucket.Open(ctx, obj, 0, -1))
		defer func() { _ = reader.Close() }()
	}
	for _, l := range location.Limiters() {
		if l.Endpoint == r.direct.Endpoint() && l.Bucket == r.direct.URIOf("") && l.Class == "background" {
			if l.InFlight != 0 || l.Requests != 17 {
				t.Errorf("%+v", l)
			}
			return
		}
	}
	t.Error("the bucket has no background limiter")
}

func testCounters(t *testing.T, r rig) {
	for i := range 20 {
		put(t, r.direct, fmt.Sprintf("trial-%d/agent/f", i), "12345")
	}
	r.proxy.Set(testserver.Behavior{Before: once(testserver.IsGet, testserver.Unavailable)})
	var counters location.Counters
	var retried error
	ctx := location.OnRetry(location.WithCounters(t.Context(), &counters), func(err error) { retried = err })
	for _, obj := range must(walk(ctx, r.proxied, location.WalkOptions{})) {
		if obj.Kind == location.File {
			must(read(ctx, r.proxied, obj, 0, -1))
		}
	}
	wantError(t, retried, location.ErrUnavailable, "503")
	seen := r.proxy.Counts()
	if seen.Lists != 2 || seen.Gets != 21 || seen.Requests != 23 || counters.Lists.Load() != 2 || counters.Gets.Load() != 21 || counters.BytesRead.Load() != 100 {
		t.Errorf("the proxy saw %+v; counted %d lists, %d gets, %d bytes", seen, counters.Lists.Load(), counters.Gets.Load(), counters.BytesRead.Load())
	}
}
