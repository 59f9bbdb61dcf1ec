package paimon

import (
	"context"
	"fmt"
	"time"

	"chronicle/location"
)

// Expired counts what Expire deleted.
type Expired struct {
	Snapshots int64
	Files     int64
	Bytes     int64
}

// Expire deletes the snapshots that were superseded before cutoff, and then the
// files, written before cutoff, to which no remaining snapshot refers. It
// deletes only files that this package named. Times are those of the files.
//
// The caller ensures that no unpublished commit holds files older than cutoff.
func (t *Table) Expire(ctx context.Context, cutoff time.Time) (Expired, error) {
	var done Expired
	for _, dir := range []string{"tag", "branch", "consumer"} {
		for _, err := range t.root.Bucket.List(ctx, t.key(dir), "") {
			if err == nil {
				return done, unsupported("expiring a table that has a %s", dir)
			}
		}
	}
	snapshots, err := t.versions(ctx, snapshotDir)
	if err != nil {
		return done, err
	}
	if len(snapshots) == 0 {
		return done, fmt.Errorf("the snapshots of %s: %w", t.root, location.ErrNotFound)
	}
	first := 0
	for first+1 < len(snapshots) && snapshots[first+1].ModTime.Before(cutoff) {
		first++
	}
	used, err := t.referenced(ctx, snapshots[first:])
	if err != nil {
		return done, err
	}
	// Oldest first, and before their files, so that what remains is whole.
	if first > 0 {
		t.hint(ctx, "EARLIEST", snapshots[first].id)
		t.hint(ctx, "LATEST", snapshots[len(snapshots)-1].id)
	}
	for _, old := range snapshots[:first] {
		if err := t.root.Bucket.Delete(ctx, old.Key); err != nil {
			return done, err
		}
		done.Snapshots++
	}
	var unused []string
	for _, dir := range []string{dataDir, indexDir, manifestDir, snapshotDir, schemaDir} {
		files, err := t.list(ctx, dir)
		if err != nil {
			return done, err
		}
		for _, file := range files {
			if name := file.Name(); !used[name] && file.ModTime.Before(cutoff) && ownName().MatchString(name) {
				unused = append(unused, dir+"/"+name)
				done.Files++
				done.Bytes += file.Size
			}
		}
	}
	return done, t.deleteAll(ctx, unused)
}

// referenced returns the names of the files that consecutive snapshots need.
// Each one's data files are those of the one before, and those its delta adds.
func (t *Table) referenced(ctx context.Context, snapshots []version) (map[string]bool, error) {
	used := map[string]bool{}
	for i, v := range snapshots {
		snapshot, err := t.Snapshot(ctx, v.id)
		if err != nil {
			return nil, err
		}
		scan := t.NewScan(snapshot, &Schema{})
		if i == 0 || i == len(snapshots)-1 {
			if scan.schema, err = t.Schema(ctx, snapshot.SchemaID); err != nil {
				return nil, err
			}
			files, err := scan.Files(ctx)
			if err != nil {
				return nil, err
			}
			for _, f := range files {
				used[f.Name] = true
			}
		}
		if err := scan.mark(ctx, used, i > 0); err != nil {
			return nil, err
		}
	}
	return used, nil
}

// mark adds a snapshot's manifests and indexes to used. With contents, it adds
// the data files of the manifests that were not yet there.
func (s *Scan) mark(ctx context.Context, used map[string]bool, contents bool) error {
	manifests, err := s.manifests(ctx)
	if err != nil {
		return err
	}
	used[s.snapshot.BaseManifestList], used[s.snapshot.DeltaManifestList] = true, true
	var unread []manifestMeta
	for _, m := range manifests {
		if contents && !used[m.Name] {
			unread = append(unread, m)
		}
		used[m.Name] = true
	}
	read, err := readAll[manifestEntry](ctx, s, unread)
	if err != nil {
		return err
	}
	for _, entries := range read {
		for _, entry := range entries {
			used[entry.File.Name] = true
		}
	}
	if used[s.snapshot.IndexManifest] {
		return nil
	}
	used[s.snapshot.IndexManifest] = true
	indexes, err := s.Indexes(ctx)
	for _, f := range indexes {
		used[f.Name] = true
	}
	return err
}
