package output

import (
	"strings"
	"testing"
)

func TestLongNamesKeepBothEnds(t *testing.T) {
	if got := clipMiddle("jobs/2026-09-14/模型/run-17", 15); got != "jobs/2…/run-17" {
		t.Errorf("got %q", got)
	}
}

func TestTextTableGoesOnWhereItDoesNotFit(t *testing.T) {
	var out strings.Builder
	rows := [][]string{{"搜索", "1,234,567", "0.5"}, {"a\x1b[2J", "8", "unknown"}}
	if err := TextTable(&out, []string{"tool", "calls", "error rate"}, 1, rows, 24); err != nil {
		t.Fatal(err)
	}
	want := `tool            calls
──────────  ─────────
搜索        1,234,567
a\u001b[2J          8

              error
tool           rate
──────────  ───────
搜索            0.5
a\u001b[2J  unknown
`
	if out.String() != want {
		t.Errorf("got\n%swant\n%s", &out, want)
	}
}
