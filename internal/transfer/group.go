package transfer

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"chronicle/internal/format"
	"chronicle/internal/snapshot"
	"chronicle/internal/store"
	"chronicle/location"
)

// member is a file of the group being imported.
type member struct {
	pin    location.Object
	origin store.Origin
	// recorded is false for a file outside the mount, which only informs. Were
	// it recorded, a later import of it would find it unchanged.
	recorded bool
	// before is its state in the store, if it is known there.
	before  store.State
	known   bool
	content content
	part    *store.Part
}

// group is the members that have to be read, and their positions among the sources.
type group struct {
	members []*member
	at      []int
}

func (im *importer) originURI(s *snapshot.State) string {
	return cmp.Or(im.stdin, format.TrimCompression(im.mount.Origin(s)))
}

func (im *importer) newGroup(sources []*snapshot.Source) *group {
	g := &group{}
	for i, state := range im.mount.Pins(sources) {
		if !state.Opens() {
			continue
		}
		uri := im.originURI(&state)
		m := &member{pin: state.Pin, recorded: state.File != "" || state.Pin.Name() == "reward.txt"}
		m.origin = store.Origin{ID: store.OriginID(uri), URI: uri, Path: format.TrimCompression(state.Path())}
		if m.recorded {
			m.before, m.known = im.writer.Known(m.origin.ID)
		}
		g.members, g.at = append(g.members, m), append(g.at, i)
	}
	return g
}

// pinHash covers the members' revisions. It is 0 if one could change unseen.
func (g *group) pinHash() int64 {
	var pins []byte
	for _, m := range g.members {
		if m.pin.Racy {
			return 0
		}
		pins = fmt.Appendf(pins, "%q %q %d\n", m.pin.Key, m.pin.Version, m.pin.Size)
	}
	return int64(xxh3.Hash(pins))
}

// hash covers the content of the members that could be read.
func (g *group) hash() int64 {
	var lines []string
	for _, m := range g.members {
		if m.content.known {
			lines = append(lines, fmt.Sprint(m.origin.URI, " ", m.content.hash))
		}
	}
	slices.Sort(lines)
	return int64(xxh3.HashString(fmt.Sprintf("%q", lines)))
}

// all reports whether the store knows every recorded member, and is accepts each.
func (g *group) all(is func(*member) bool) bool {
	return !slices.ContainsFunc(g.members, func(m *member) bool { return m.recorded && (!m.known || !is(m)) })
}

// samePins reports whether the store has the group as it is, without reading it.
func (g *group) samePins() bool {
	hash := g.pinHash()
	return hash != 0 && g.all(func(m *member) bool { return m.before.PinHash == hash })
}

// sameContent reports whether the store has the group as it is, or as it was
// before some of its files were deleted. The rest then say nothing new.
func (g *group) sameContent() bool {
	hash := g.hash()
	if g.all(func(m *member) bool { return m.content.known && m.before.GroupHash == hash }) {
		return true
	}
	return !slices.ContainsFunc(g.members, func(m *member) bool { return !m.recorded }) && g.all(func(m *member) bool {
		return m.content.known && m.before.ContentHash == m.content.hash && m.before.GroupHash == g.members[0].before.GroupHash
	})
}

// readFiles imports the loose files among sources.
func (im *importer) readFiles(ctx context.Context, sources []*snapshot.Source) error {
	groups := snapshot.Groups(sources)
	if im.writer.Format() == store.Records { // a record says nothing about another
		groups = slices.Collect(slices.Chunk(sources, 1))
	}
	var unread [][]*snapshot.Source
	for _, members := range groups {
		if members[0].Store != nil || !im.opts.Shard.takesGroup(im.mount, members) {
			continue
		}
		if g := im.newGroup(members); len(g.members) > 0 && (g.samePins() || im.memo.settled(g)) {
			im.unchanged(g)
			continue
		}
		unread = append(unread, members)
		for _, state := range im.mount.Pins(members) {
			im.opts.Progress.expect(state.Pin.Size)
		}
	}
	return im.mount.Read(ctx, unread, func(ctx context.Context, worker int, files []*snapshot.File) error {
		sources := make([]*snapshot.Source, len(files))
		for i, f := range files {
			sources[i] = f.Source
			defer im.opts.Progress.done(f.Pin.Size)
		}
		if err := im.importGroup(ctx, im.lanes[worker], sources, files); err != nil || im.doomed() {
			return err
		}
		committed, err := im.lanes[worker].Checkpoint(ctx)
		if committed && err == nil {
			im.checkpointed.Store(true)
			im.describe(ctx, im.writer.Head())
		}
		return err
	})
}

// doomed reports whether the import will fail, so that it commits no more.
func (im *importer) doomed() bool {
	im.mu.Lock()
	defer im.mu.Unlock()
	return len(im.changed) > 0 || im.result.Notes.Incomplete() && !im.opts.SkipFailed
}

func (im *importer) unchanged(g *group) {
	im.mu.Lock()
	defer im.mu.Unlock()
	for _, m := range g.members {
		if m.before.Rows > 0 {
			im.result.Unchanged++
			im.result.Notes.Ready++
		}
	}
}

func (im *importer) importGroup(ctx context.Context, lane *store.Lane, sources []*snapshot.Source, files []*snapshot.File) error {
	g := im.newGroup(sources)
	if len(g.members) > 0 && g.all(func(*member) bool { return true }) {
		for i, m := range g.members {
			// If it cannot be read, decoding will say why.
			m.content, _ = contentOf(inputOf(ctx, files[g.at[i]], im.opts.Reading.Limits))
		}
		if g.sameContent() {
			im.memo.note(g, false)
			im.unchanged(g)
			return nil
		}
	}
	defer func() {
		for _, m := range g.members {
			if m.part != nil {
				m.part.Drop()
			}
		}
	}()
	decode := im.decodeRuns
	if im.writer.Format() == store.Records {
		decode = im.decodeRecords
	}
	states, err := decode(ctx, lane, g, sources, files)
	if err != nil {
		return err
	}
	im.note(states)
	return im.keep(ctx, lane, g, states)
}

// note counts the states of the sources in the mount.
func (im *importer) note(states []snapshot.State) {
	visible := slices.DeleteFunc(slices.Clone(states), func(s snapshot.State) bool { return s.File == "" })
	im.mu.Lock()
	defer im.mu.Unlock()
	others := im.result.Notes.Others // those of the mount itself have been noted
	im.result.Notes.Add(im.mount, visible)
	im.result.Notes.Others = others
	for _, s := range visible {
		switch s.Status {
		case snapshot.Skipped:
			im.result.Skipped++
		case snapshot.Failed:
			im.result.Failed++
		}
	}
}

// keep hands the store those of a group's decoded members that it lacks.
func (im *importer) keep(ctx context.Context, lane *store.Lane, g *group, states []snapshot.State) error {
	var rows int64
	unreadable := false
	for i, m := range g.members {
		state := &states[g.at[i]]
		if !state.GivesRows || state.File == "" {
			m.origin.Rows = 0
		}
		if state.Status == snapshot.Failed || state.Remark == snapshot.BeingWritten {
			m.content, unreadable = content{}, true
		}
		rows += m.origin.Rows
	}
	hash, pins := g.hash(), g.pinHash()
	changed := slices.IndexFunc(g.members, func(m *member) bool {
		return m.known && m.before.GroupHash != hash && (m.before.Rows > 0 || im.writer.Format() == store.Records)
	})
	switch {
	case changed >= 0 && unreadable: // what the store has is better than a part of the group
		return nil
	case changed >= 0 && im.memo == nil:
		im.mu.Lock()
		defer im.mu.Unlock()
		im.changed = append(im.changed, im.mount.Location.At(g.members[changed].pin.Key).String())
		return nil
	case rows == 0 && im.writer.Format() == store.Storyline:
		if !unreadable {
			im.memo.note(g, true)
		}
		return nil
	}
	for i, m := range g.members {
		state := &states[g.at[i]]
		if !m.recorded || !m.content.known {
			continue
		}
		if m.known && m.before.GroupHash == hash && m.before.Rows >= m.origin.Rows {
			im.unchanged(&group{members: []*member{m}})
			continue
		}
		if m.origin.Rows > 0 {
			if err := m.part.Keep(ctx, amendmentOf(state.Role)); err != nil {
				return err
			}
		}
		m.origin.Bytes, m.origin.ContentHash, m.origin.GroupHash, m.origin.PinHash = m.content.bytes, m.content.hash, hash, pins
		// It has runs, and another file of its group tells them.
		duplicate := m.origin.Rows == 0 && state.Format != "" && state.Remark != snapshot.UnreadFormat
		if err := im.claim(ctx, lane, m.origin, duplicate); err != nil {
			return err
		}
	}
	return nil
}

func (im *importer) claim(ctx context.Context, lane *store.Lane, o store.Origin, duplicate bool) error {
	if o.Rows+o.Earlier > 0 { // an empty file is recorded, and is no reason to replace a store
		im.gaveRows.Store(true)
	}
	return lane.Claim(ctx, o, duplicate)
}
