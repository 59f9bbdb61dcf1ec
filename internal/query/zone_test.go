package query

import (
	"path/filepath"
	"testing"
)

func TestDaysAreCutInTheZoneThatTimesAreShownIn(t *testing.T) {
	dir := tree(t, map[string]string{"zoneinfo/Asia/Tokyo": ""})
	const tokyo, utc = `"2026-07-02T07:30:00+09:00","2026-07-02"`, `"2026-07-01T22:30:00Z","2026-07-01"`
	for tz, want := range map[string]string{
		":" + filepath.Join(dir, "zoneinfo/Asia/Tokyo"): tokyo,
		"JST-9":    tokyo,
		"BRT+03":   `"2026-07-01T19:30:00-03:00","2026-07-01"`,
		"UTC0":     utc,
		"IST-5:30": utc,
	} {
		t.Setenv("TZ", tz)
		wantRows(t, sessionOn(t, dir, Options{}), "SELECT TIMESTAMPTZ '2026-07-01 22:30:00Z' AS t, t::DATE", want)
		if _, known := LocalZone(); known == (tz == "IST-5:30") {
			t.Errorf("%s is known: %v", tz, known)
		}
	}
}
