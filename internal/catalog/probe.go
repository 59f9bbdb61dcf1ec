package catalog

import (
	"context"
	"errors"
	"strings"

	"chronicle/location"
)

// currentName is the file that names a store's generation.
const currentName = "CURRENT"

// Dataset is a store: a leaf, at which discovery stops.
type Dataset struct {
	Format string
	// Foreign marks a Lance dataset, which Chronicle does not read.
	Foreign bool
	// Stats is nil unless the sidecar describes the store's current generation.
	Stats *Stats
}

// IsMarker reports whether a file of this name may make its folder a store.
func IsMarker(name string) bool { return name == ManifestName || name == currentName }

// IsIgnored reports whether discovery passes over a folder of this name.
func IsIgnored(name string) bool { return name == ".git" || name == "node_modules" }

func isLance(name string) bool { return strings.HasSuffix(name, ".lance") }

// Probe returns the store in folder dir, or nil if dir is a plain folder or a
// branch. children must hold the markers that a listing of dir gave; without
// any, Probe reads nothing.
func (Live) Probe(ctx context.Context, m Mount, dir string, children []location.Object) (*Dataset, error) {
	var leaf *sidecar
	for _, child := range children {
		if child.Name() != ManifestName {
			continue
		}
		var err error
		if leaf, err = readLeaf(ctx, m.Location.Bucket, child); err != nil {
			return nil, err
		}
	}
	if leaf == nil {
		return nil, nil
	}
	return &Dataset{Format: leaf.Format, Foreign: leaf.isForeign()}, nil
}

// isForeign reports whether the sidecar names one of pChronicle's formats.
func (s *sidecar) isForeign() bool {
	return s != nil && (s.Format == "storyline/v1" || s.Format == "compact-jsonl/v1")
}

// probeUnlisted is Probe for a folder whose children are not known.
func (l Live) probeUnlisted(ctx context.Context, m Mount, dir string) (*Dataset, error) {
	var markers []location.Object
	for _, name := range []string{currentName, ManifestName} {
		obj, err := l.Stat(ctx, m, location.JoinKey(dir, name))
		if err == nil {
			markers = append(markers, obj)
		} else if !errors.Is(err, location.ErrNotFound) {
			return nil, err
		}
	}
	return l.Probe(ctx, m, dir, markers)
}
