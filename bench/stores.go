package main

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"golang.org/x/sync/errgroup"

	"chronicle/internal/store"
	"chronicle/internal/testserver"
)

func init() {
	suites["import"] = importSuite
	suites["store-remote"] = remoteStoreSuite
}

func importSuite(b *bench) error {
	dir, err := b.atifCorpus(b.megabytes)
	if err != nil {
		return err
	}
	to := filepath.Join(b.work, "import-store")
	importing := b.cli("import", "import", "-f", dir, "-t", to)
	importing.before = func() error { return os.RemoveAll(to) }
	s, err := b.compare(
		b.cold("import", "query", dir, callsPerTool),
		importing,
		b.cli("import", "import", "-f", dir, "-t", to, "--append"),
		b.cli("import", "query", to, callsPerTool),
	)
	if err != nil {
		return err
	}
	first, imported, again, stored := s[0], s[1], s[2], s[3]
	if err := sameCalls(first, stored); err != nil {
		return err
	}
	input, files, err := sizeOf(dir)
	if err != nil {
		return err
	}
	size, _, err := sizeOf(to)
	if err != nil {
		return err
	}
	b.figure("input", "%d MB in %d files", input/1e6, files)
	b.figure("first query", "%s", first)
	b.figure("import", "%s", imported)
	b.figure("import --append, with nothing new", "%s", again)
	b.figure("calls per tool, on the store", "%s", stored)
	for _, c := range [][]string{{"store", "verify", to}, {"export", "-f", to, "-t", os.DevNull, "-o", "atif"}} {
		s, err := b.once(b.cli("import", c...))
		if err != nil {
			return err
		}
		b.figure(strings.TrimSuffix(c[0]+" "+c[1], " -f"), "%s", s)
	}
	b.target("import: within 1.5 times a first query", first.times(imported) <= 1.5, "%.2f", first.times(imported))
	b.target("import: 512 MB", imported.peakMB <= 512, "%.0f MB", imported.peakMB)
	b.target("store: 0.25 of the input", float64(size) <= 0.25*float64(input), "%.3f", float64(size)/float64(input))
	return nil
}

func sameCalls(want, got sample) error {
	a, errA := sumOf(want.stdout, "function_name", "calls")
	b, errB := sumOf(got.stdout, "function_name", "calls")
	if errA != nil || errB != nil || len(a) == 0 || !maps.Equal(a, b) {
		return fmt.Errorf("the answers differ:\n%s\n%s", want.stdout, got.stdout)
	}
	return nil
}

// manifestReads counts the requests for the bytes of each manifest.
type manifestReads struct {
	mu    sync.Mutex
	reads map[string]int
}

func (m *manifestReads) see(r *http.Request) testserver.Fault {
	if testserver.IsGet(r) && strings.Contains(r.URL.Path, "/manifest/") {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.reads[r.URL.Path]++
	}
	return testserver.None
}

// take returns how many manifests were read, and how often in all, and starts again.
func (m *manifestReads) take() (manifests, reads int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, n := range m.reads {
		manifests, reads = manifests+1, reads+n
	}
	m.reads = map[string]int{}
	return manifests, reads
}

// remoteStoreSuite reads a store of eight commits from MinIO, behind a proxy.
func remoteStoreSuite(b *bench) error {
	dir, err := b.atifCorpus(b.megabytes)
	if err != nil {
		return err
	}
	local := filepath.Join(b.work, "remote-store")
	if err := os.RemoveAll(local); err != nil {
		return err
	}
	const commits = 8
	for i := range commits {
		if _, err := b.once(b.cli("import", "import", "-f", dir, "-t", local, "--shard", fmt.Sprint(i, "/", commits))); err != nil {
			return err
		}
	}
	seen := &manifestReads{reads: map[string]int{}}
	return b.withUploaded(local, testserver.Behavior{Latency: remoteLatency, Before: seen.see}, func(r remoteRig) error {
		if err := b.remoteGets(r, local, seen); err != nil {
			return err
		}
		if err := b.concurrentMisses(r, seen); err != nil {
			return err
		}
		return b.remoteQuery(r, local)
	})
}

func (b *bench) remoteQuery(r remoteRig, local string) error {
	s, err := b.compare(b.cli("import", "query", local, callsPerTool), r.reaching(b.cli("import", "query", r.uri, callsPerTool, "--trace")))
	if err != nil {
		return err
	}
	if err := sameCalls(s[0], s[1]); err != nil {
		return err
	}
	size, _, err := sizeOf(local)
	if err != nil {
		return err
	}
	trace, err := s[1].trace()
	fetched, _ := trace["bytes_read"].(float64)
	b.figure("calls per tool", "%s, %v GETs for %v data files", s[1], trace["gets"], trace["data_files"])
	b.target("calls per tool: under 5% of the store's bytes", fetched > 0 && fetched < 0.05*float64(size), "%.2f%% of %d MB", 100*fetched/float64(size), size/1e6)
	return err
}

func (b *bench) remoteGets(r remoteRig, local string, seen *manifestReads) error {
	const gets = 100
	picked, err := b.once(b.cli("import", "query", local, fmt.Sprint("SELECT document_id FROM runs ORDER BY hash(path, original_id) LIMIT ", gets)))
	if err != nil {
		return err
	}
	var ids []byte
	for line := range bytes.Lines(picked.stdout) {
		var row map[string]string
		if err := json.Unmarshal(line, &row); err != nil {
			return err
		}
		ids = append(ids, row["document_id"]+"\n"...)
	}
	file := filepath.Join(b.work, "ids.txt")
	if err := writeFile(file, ids); err != nil {
		return err
	}
	want, err := b.once(b.cli("import", "get", local, "-f", file))
	if err != nil {
		return err
	}
	b.figure("100 gets, on disk", "%s", want)
	for _, c := range []struct{ name, bytes, entries string }{{"no cache", "0", "0"}, {"bytes only", "64MiB", "0"}, {"both levels", "64MiB", "64MiB"}} {
		seen.take()
		s, err := b.compare(r.reaching(b.cli("import", "get", r.uri, "-f", file, "--byte-cache", c.bytes, "--entry-cache", c.entries)))
		if err != nil {
			return err
		}
		if !bytes.Equal(s[0].stdout, want.stdout) || bytes.Count(want.stdout, []byte("\n")) != gets {
			return fmt.Errorf("with %s, the runs are not those on disk", c.name)
		}
		manifests, reads := seen.take()
		b.figure("100 gets, "+c.name, "%s", s[0])
		if reads /= b.runs; c.bytes == "0" {
			b.figure("  reads of manifests", "%d of %d", reads, manifests)
		} else {
			b.target("  each manifest is read once", reads == manifests && reads > 0, "%d of %d", reads, manifests)
		}
	}
	return nil
}

// concurrentMisses plans one table 64 times at once, through one empty cache.
func (b *bench) concurrentMisses(r remoteRig, seen *manifestReads) error {
	loc, err := r.Locate(r.uri)
	if err != nil {
		return err
	}
	s, err := store.Open(b.ctx, loc, store.NewOptions(store.DefaultByteCache, 0))
	if err != nil {
		return err
	}
	seen.take()
	var scans errgroup.Group
	for range 64 {
		scans.Go(func() error {
			_, err := s.DataFiles(b.ctx, "steps")
			return err
		})
	}
	err = scans.Wait()
	manifests, reads := seen.take()
	b.target("64 concurrent misses make one read", reads == manifests && reads > 0, "%d reads of %d manifests", reads, manifests)
	return err
}
