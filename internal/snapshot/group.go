package snapshot

import (
	"context"
	"errors"
	"strings"

	"chronicle/internal/format"
	"chronicle/location"
)

// The names in a Harbor trial's folder.
const (
	resultName  = "result.json"
	rewardName  = "reward.txt"
	agentDir    = "agent"
	trainerDir  = "trainer"
	verifierDir = "verifier"
)

// Group is files that explain each other, found from their names alone: a
// folder's result.json or agent/result.json, all in its agent and trainer
// folders, and its verifier/reward.txt. It is pinned and pruned whole.
type Group struct {
	// Root is the folder's key.
	Root    string
	Members []*Source
}

// split is path.Split for keys, which are never cleaned.
func split(key string) (dir, name string) {
	slash := strings.LastIndexByte(key, '/')
	return key[:max(slash, 0)], key[slash+1:]
}

func isReward(key string) bool { return strings.HasSuffix("/"+key, "/"+verifierDir+"/"+rewardName) }

// resultRoot returns the folder that key makes a group of, if it is a result.
func resultRoot(key string) (string, bool) {
	dir, name := split(key)
	if format.TrimCompression(name) != resultName {
		return "", false
	}
	if above, folder := split(dir); folder == agentDir {
		return above, true
	}
	return dir, true
}

// possibleRoots yields the folders of whose groups key would be a member, innermost first.
func possibleRoots(key string) func(yield func(string) bool) {
	return func(yield func(string) bool) {
		if root, ok := resultRoot(key); ok {
			yield(root)
			return
		}
		reward := isReward(key)
		for dir, _ := split(key); dir != ""; reward = false {
			var name string
			dir, name = split(dir)
			if (name == agentDir || name == trainerDir || reward) && !yield(dir) {
				return
			}
		}
	}
}

func formGroups(sources []*Source) {
	groups := map[string]*Group{}
	for _, source := range sources {
		if root, ok := resultRoot(source.pin.Key); ok && !source.IsStore && groups[root] == nil {
			groups[root] = &Group{Root: root}
		}
	}
	if len(groups) == 0 {
		return
	}
	for _, source := range sources {
		for root := range possibleRoots(source.pin.Key) {
			if group := groups[root]; group != nil && !source.IsStore {
				source.Group, group.Members = group, append(group.Members, source)
				break
			}
		}
	}
}

// files lists the files of a folder that may not exist. A link that a walk
// would skip comes as it is.
func (d *discovery) files(ctx context.Context, dir, namePrefix string) (files []location.Object, err error) {
	for child, err := range d.fresh.List(ctx, d.Mount.Mount, dir, namePrefix) {
		if errors.Is(err, location.ErrNotFound) {
			break
		}
		if err != nil {
			return nil, err
		}
		var skipped *State
		if child.Kind == location.Link {
			if child, skipped, err = d.follow(ctx, child); err != nil {
				return nil, err
			}
		}
		if child.Kind == location.File || skipped != nil {
			files = append(files, child)
		}
	}
	return files, nil
}

func (d *discovery) isGroupRoot(ctx context.Context, key string) (bool, error) {
	for _, dir := range []string{key, location.JoinKey(key, agentDir)} {
		files, err := d.files(ctx, dir, resultName)
		for _, file := range files {
			if root, ok := resultRoot(file.Key); ok && root == key {
				return true, nil
			}
		}
		if err != nil {
			return false, err
		}
	}
	return false, nil
}

// lookAbove pins the rest of the group that the mount itself lies in, such as
// the result of a trial whose trajectory was named directly. It reports whether
// there may be such a group.
func (d *discovery) lookAbove(ctx context.Context, mount location.Object) (bool, error) {
	key := d.Location.Key
	if mount.Kind != location.File {
		key += "/" // stands for any file in the folder
	}
	for root := range possibleRoots(key) {
		grouped, err := d.isGroupRoot(ctx, root)
		if grouped {
			err = d.addInformants(ctx, root)
		}
		if errors.Is(err, location.ErrDenied) {
			// Access may well end at the mount, in a folder that only happens to be named "agent".
			d.unseenAbove = err
			return true, nil
		}
		if grouped || err != nil {
			return grouped, err
		}
	}
	return false, nil
}

func (d *discovery) addInformants(ctx context.Context, root string) error {
	for _, place := range []scope{{"", resultName}, {agentDir, ""}, {trainerDir, ""}, {verifierDir, rewardName}} {
		files, err := d.files(ctx, location.JoinKey(root, place.dir), place.name)
		if err != nil {
			return err
		}
		var informants []*Source
		for _, file := range files {
			inside := file.Key == d.Location.Key || strings.HasPrefix(file.Key, d.Location.Key+"/")
			twin := format.TrimCompression(file.Key) == format.TrimCompression(d.Location.Key)
			switch _, isResult := resultRoot(file.Key); {
			case inside || twin:
			case file.Kind == location.Link && isResult:
				d.unseenAbove = errors.New("it is a symbolic link; --follow-symlinks reads it")
			case file.Kind == location.File && (format.IsCandidate(file.Name()) || isReward(file.Key)):
				informants = append(informants, &Source{pin: file})
			}
		}
		if err := d.add(informants...); err != nil {
			return err
		}
	}
	return nil
}
