package cli

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"chronicle/internal/catalog"
	"chronicle/internal/config"
	"chronicle/internal/fault"
	"chronicle/internal/prices"
	"chronicle/internal/query"
	"chronicle/internal/rowcache"
	"chronicle/internal/snapshot"
	"chronicle/internal/store"
)

// mount resolves one Dataset. "" is the pin named default.
func (a *app) mount(name, dataset string) (catalog.Mount, error) {
	loc, err := config.Resolve(dataset, a.location)
	return catalog.Mount{Name: name, Location: loc}, err
}

// mounts resolves positional Datasets. None, or a lone one, is the mount
// "dataset", and several are named after their last elements.
func (a *app) mounts(datasets []string) (mounts []catalog.Mount, err error) {
	if len(datasets) == 0 {
		datasets = []string{""}
	} else if slices.Contains(datasets, "") {
		return nil, fault.Invalid.Errorf("a DATASET is empty; leave it out to use the pin named default")
	}
	for _, dataset := range datasets {
		m, err := a.mount(query.DefaultMount, dataset)
		if err != nil {
			return nil, err
		}
		if len(datasets) > 1 {
			stem := strings.Map(identifierRune, path.Base(filepath.ToSlash(strings.TrimPrefix(dataset, "@"))))
			m.Name = stem
			for n := 2; snapshot.CheckNames(append(slices.Clip(mounts), m)) != nil; n++ {
				m.Name = fmt.Sprintf("%s_%d", stem, n)
			}
		}
		mounts = append(mounts, m)
	}
	return mounts, nil
}

func identifierRune(r rune) rune {
	if unicode.IsLetter(r) || unicode.IsDigit(r) {
		return r
	}
	return '_'
}

// rowCache returns the user's row cache, or nil if there is none to use.
func (a *app) rowCache() *rowcache.Cache {
	dir, err := config.CacheDir()
	if a.noCache || err != nil {
		return nil
	}
	return rowcache.New(dir, a.cacheSize)
}

// snapshotOptions returns what the read flags say.
func (a *app) snapshotOptions() snapshot.Options {
	if a.reading.Stats == nil {
		a.reading.Fresh, a.reading.Stats = catalog.NewResolver(nil).Fresh(), &a.stats
		a.reading.RowCache, a.reading.Store = a.rowCache(), store.NewOptions(a.byteCache, a.entryCache)
	}
	return a.reading
}

// queryOptions returns what the SQL flags say.
func (a *app) queryOptions() (opts query.Options, err error) {
	opts = a.sql
	if _, known := query.LocalZone(); !known && opts.TimeZone == "" {
		a.notef("TZ is not the name of a time zone, so days are cut in UTC; --timezone takes one such as Europe/Paris")
	}
	if opts.Snapshot = a.snapshotOptions(); a.prices != "" {
		opts.Prices, err = prices.Load(a.prices)
	}
	return opts, err
}

// open returns a session that is closed when the command ends, and that shows
// its progress on a terminal.
func (a *app) open(mounts []catalog.Mount) (*query.Session, error) {
	opts, err := a.queryOptions()
	if err != nil {
		return nil, err
	}
	session := query.NewSession(mounts, opts)
	a.cleanups = append(a.cleanups, session.Close)
	a.showProgress(func() snapshot.Progress { return session.Snapshot().Progress() })
	return session, nil
}

// completeDataset offers the pins after an @, and files otherwise.
func completeDataset(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if !strings.HasPrefix(typed, "@") {
		return nil, cobra.ShellCompDirectiveDefault
	}
	pins, _ := config.List() // a broken config file is reported when it is used
	var names []cobra.Completion
	for _, pin := range pins {
		names = append(names, "@"+pin.Name)
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
