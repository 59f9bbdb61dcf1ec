package warehouse

import (
	"cmp"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"chronicle/internal/catalog"
	"chronicle/internal/fault"
	"chronicle/internal/report"
	"chronicle/location"
)

// params reads the parameters of a route. It keeps the first error, so a
// route reads them all and is refused once.
type params struct {
	url.Values
	// mounts are those in scope, for a route that reads a snapshot.
	mounts []catalog.Mount
	err    error
}

func (p *params) check(err error) { p.err = cmp.Or(p.err, err) }

func (p *params) refuse(name, want string) {
	p.check(fault.Invalid.Errorf("%s must be %s, not %q", name, want, p.Values.Get(name)))
}

// Get returns a parameter that SQL can hold as text.
func (p *params) Get(name string) string {
	text := p.Values.Get(name)
	if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		p.refuse(name, "UTF-8 text with no NUL")
	}
	return text
}

func (p *params) required(name string) string {
	if !p.Has(name) {
		p.check(fault.Invalid.Errorf("the parameter %s is missing", name))
	}
	return p.Get(name)
}

// choice returns one of values, or "".
func (p *params) choice(name string, values ...string) string {
	text := p.Get(name)
	if text != "" && !slices.Contains(values, text) {
		p.refuse(name, "one of "+strings.Join(values, ", "))
		return ""
	}
	return text
}

func (p *params) bool(name string, fallback bool) bool {
	if text := p.choice(name, "true", "false"); text != "" {
		return text == "true"
	}
	return fallback
}

func (p *params) int(name string, fallback, lo, hi int) int {
	if p.Get(name) == "" {
		return fallback
	}
	n, err := strconv.Atoi(p.Get(name))
	if err != nil || n < lo || n > hi {
		p.refuse(name, fmt.Sprintf("a whole number from %d to %d", lo, hi))
		return fallback
	}
	return n
}

func (p *params) anyInt(name string) int { return p.int(name, 0, math.MinInt, math.MaxInt) }

func (p *params) number(name string) *float64 {
	if p.Get(name) == "" {
		return nil
	}
	n, err := strconv.ParseFloat(p.Get(name), 64)
	if err != nil || math.IsNaN(n) || math.IsInf(n, 0) {
		p.refuse(name, "a finite number")
	}
	return &n
}

func (p *params) list(name, fallback string) []string {
	return strings.FieldsFunc(cmp.Or(p.Get(name), fallback), func(r rune) bool { return r == ',' })
}

func (p *params) ints(name string) (values []int) {
	for _, text := range p.list(name, "") {
		n, err := strconv.Atoi(text)
		if err != nil {
			p.refuse(name, "whole numbers with commas between")
		}
		values = append(values, n)
	}
	return values
}

func (p *params) page(limit, most int) report.Page {
	return report.Page{Offset: p.int("offset", 0, 0, math.MaxInt32), Limit: p.int("limit", limit, 1, most)}
}

// mount is the one mount of a route that cannot span several.
func (p *params) mount() string {
	if len(p.mounts) > 1 {
		p.check(fault.Invalid.Errorf("there are several mounts, so the parameter dataset must name one"))
	}
	return p.mounts[0].Name
}

func (p *params) run() report.Run {
	return report.Run{Mount: p.mount(), File: p.required("file"), DocumentID: p.required("document_id")}
}

func (p *params) days() report.Days {
	days, err := report.ParseDays(cmp.Or(p.Get("day"), p.Get("since")), cmp.Or(p.Get("day"), p.Get("until")), p.Get("timezone"))
	p.check(err)
	return days
}

// scope is the runs that pass the request's filters, and more.
func (p *params) scope(more ...report.Condition) report.Scope {
	if days := p.days(); days.Bounded() {
		more = append(more, report.Active(days))
	}
	return p.scopeOnAnyDay(more...)
}

func (p *params) scopeOnAnyDay(more ...report.Condition) report.Scope {
	s := report.Scope{Filter: append(p.filter(), more...)}
	for _, m := range p.mounts {
		s.Mounts = append(s.Mounts, m.Name)
	}
	return s
}

// filterColumns pairs a parameter with the column of runs that it must equal.
var filterColumns = [][2]string{
	{"model", "model"}, {"agent", "agent_name"}, {"format", "format"}, {"project", "project"},
	{"branch", "git_branch"}, {"task", "task_name"}, {"task_id", "task_id"}, {"error", "error"},
}

// placeAndNames reads the filters that a side of a comparison has too.
func (p *params) placeAndNames(prefix string) (filter []report.Condition) {
	folder, err := location.CleanPrefix(p.Get(prefix + "folder"))
	if p.check(err); folder != "" {
		filter = append(filter, report.InFolder(folder))
	}
	for _, pair := range filterColumns {
		if name := prefix + pair[0]; p.Has(name) {
			filter = append(filter, report.Equal(pair[1], p.Get(name)))
		}
	}
	return filter
}

func (p *params) filter() []report.Condition {
	filter := p.placeAndNames("")
	either := func(name string, c report.Condition) {
		if p.Get(name) == "" {
			return
		}
		if !p.bool(name, true) {
			c = report.Not(c)
		}
		filter = append(filter, c)
	}
	if text := p.Get("q"); text != "" {
		filter = append(filter, report.Mentions(text))
	}
	if p.Has("used_model") {
		filter = append(filter, report.Billed(p.Get("used_model"), p.days()))
	}
	var tool *string
	if p.Has("tool") {
		tool = new(p.Get("tool"))
		filter = append(filter, report.Calling(tool, false))
	}
	either("tool_error", report.Calling(tool, true))
	either("errored", report.Errored)
	either("trial", report.Trial)
	either("scored", report.Scored)
	if outcome := p.choice("outcome", "pass", "fail", "error", "unscored"); outcome != "" {
		filter = append(filter, report.Outcomes[outcome])
	}
	if low := p.number("reward_min"); low != nil {
		filter = append(filter, report.RewardAtLeast(*low))
	}
	if high := p.number("reward_max"); high != nil {
		filter = append(filter, report.RewardAtMost(*high))
	}
	return filter
}

func (p *params) scoring() report.Scoring {
	return report.Scoring{RewardKey: p.Get("reward_key"), TaskKey: p.choice("task_key", "task_name", "task_id")}
}

// pair relies on comparedFolders to put the baseline's mount first and the candidate's last.
func (p *params) pair() report.Pair {
	return report.Pair{
		Baseline:  report.Side{Mount: p.mounts[0].Name, Filter: p.placeAndNames("baseline_")},
		Candidate: report.Side{Mount: p.mounts[len(p.mounts)-1].Name, Filter: p.placeAndNames("candidate_")},
		Scoring:   p.scoring(),
	}
}
