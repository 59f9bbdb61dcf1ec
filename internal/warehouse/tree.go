package warehouse

import (
	"net/http"
	"strings"
	"time"

	"chronicle/internal/catalog"
	"chronicle/internal/fault"
	"chronicle/location"
)

const (
	defaultPage = 200
	maxPage     = 1000
)

type treeReply struct {
	Dataset string       `json:"dataset"`
	Prefix  string       `json:"prefix"`
	Kind    catalog.Kind `json:"kind"`
	Format  string       `json:"format,omitempty"`
	catalog.Counts
	Total      int                 `json:"total"`
	NextCursor *string             `json:"next_cursor"`
	Children   []catalog.ViewChild `json:"children"`
	Browse     browseState         `json:"browse"`
}

type browseState struct {
	Consistency string     `json:"consistency"`
	State       string     `json:"state"`
	Partial     bool       `json:"partial"`
	Stale       bool       `json:"stale"`
	Refreshing  bool       `json:"refreshing"`
	ObservedAt  *time.Time `json:"observed_at"`
	LastError   *string    `json:"last_error"`
}

// tree answers from the manifest cache. It never waits for a snapshot.
func (s *Server) tree(r *http.Request) (any, error) {
	values := r.URL.Query()
	if values.Get("dataset") == "" && values.Get("prefix") == "" && len(s.mounts) > 1 {
		return s.treeOfMounts(), nil
	}
	m, err := s.mount(values.Get("dataset"))
	if err != nil {
		return nil, err
	}
	prefix, err := location.CleanPrefix(values.Get("prefix"))
	if err != nil {
		return nil, err
	}
	p := params{Values: values}
	page := catalog.Page{Cursor: p.Get("cursor"), Limit: p.int("limit", defaultPage, 1, maxPage), Refresh: p.bool("refresh", false)}
	if p.err != nil {
		return nil, p.err
	}
	view, err := s.browser.View(r.Context(), m, prefix, page)
	if err != nil {
		return nil, err
	}
	return treeOf(m.Name, prefix, view), nil
}

func treeOf(dataset, prefix string, v catalog.View) treeReply {
	state := "ready"
	if v.Loading {
		state = "loading"
	}
	return treeReply{
		Dataset: dataset, Prefix: prefix, Kind: v.Kind, Format: v.Format, Counts: v.Counts,
		Total: v.Total, NextCursor: orNull(v.Next), Children: v.Children,
		Browse: browseState{
			Consistency: "best_effort", State: state, Partial: v.Partial, Stale: v.Stale, Refreshing: v.Refreshing,
			ObservedAt: orNull(v.ObservedAt.UTC()), LastError: errorText(v.Err),
		},
	}
}

func (s *Server) treeOfMounts() treeReply {
	view := catalog.View{Kind: catalog.KindDirectory, Total: len(s.mounts)}
	var all catalog.Summary
	for _, m := range s.mounts {
		summary := s.cache.Summary(m)
		all.Add(summary)
		view.Children = append(view.Children, catalog.ViewChild{Name: m.Name, Kind: "mount", Counts: summary.Counts()})
	}
	view.Counts = all.Counts()
	return treeOf("", "", view)
}

func (s *Server) listMounts(*http.Request) (any, error) {
	type mount struct {
		Name  string `json:"name"`
		URI   string `json:"uri"`
		Local bool   `json:"local"`
		catalog.Counts
	}
	mounts := make([]mount, len(s.mounts))
	for i, m := range s.mounts {
		mounts[i] = mount{m.Name, m.Location.URI(), m.Location.IsLocal(), s.cache.Summary(m).Counts()}
	}
	return map[string]any{"mounts": mounts}, nil
}

// mount finds a mount by name. A lone mount needs none.
func (s *Server) mount(name string) (catalog.Mount, error) {
	var names []string
	for _, m := range s.mounts {
		if strings.EqualFold(m.Name, name) || name == "" && len(s.mounts) == 1 {
			return m, nil
		}
		names = append(names, m.Name)
	}
	if name == "" {
		return catalog.Mount{}, fault.Invalid.Errorf("dataset must be one of: %s", strings.Join(names, ", "))
	}
	return catalog.Mount{}, fault.NotFound.Errorf("no dataset is named %q; this server has: %s", name, strings.Join(names, ", "))
}
