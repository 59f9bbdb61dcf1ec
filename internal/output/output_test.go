package output

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/jedib0t/go-pretty/v6/text"
)

func rowsOf(rows ...[]string) Rows {
	values := make([][]jsontext.Value, len(rows))
	for i, row := range rows {
		for _, cell := range row {
			values[i] = append(values[i], jsontext.Value(cell))
		}
	}
	return Slice(values)
}

func TestCSVCellsCannotRun(t *testing.T) {
	var out strings.Builder
	err := CSV(&out, []string{"@a"}, rowsOf([]string{`"=1"`}, []string{`" \n+1"`}, []string{`"\tx"`}, []string{`-1`}, []string{`null`}, []string{`"a-b"`}))
	if want := "'@a\n'=1\n\"' \n+1\"\n'\tx\n-1\n\"\"\na-b\n"; err != nil || out.String() != want {
		t.Errorf("got %q, %v", out.String(), err)
	}
}

func TestJSONLKeepsRepeatedColumns(t *testing.T) {
	var out strings.Builder
	err := JSONL(&out, []string{"a", "a", "a_1"}, rowsOf([]string{"1", "2", "3"}))
	if want := `{"a":1,"a_2":2,"a_1":3}` + "\n"; err != nil || out.String() != want {
		t.Errorf("got %q, %v", out.String(), err)
	}
}

func TestTablesFitAndKeepNumbersWhole(t *testing.T) {
	row := []string{`"\u001b]0;x\u0007\u009b\u202e` + strings.Repeat("表 text ", 40) + `"`, "1234567890123456", `"short"`}
	for width := 30; width < 130; width += 7 {
		for _, rows := range [][][]string{{row}, {row, row}} {
			var out strings.Builder
			if err := Table(&out, []string{"message", "n", "name"}, rowsOf(rows...), width); err != nil {
				t.Fatal(err)
			}
			got := out.String()
			if text.LongestLineLen(got) > width || !strings.Contains(got, row[1]) || strings.ContainsAny(got, "\x1b\a\u009b\u202e") {
				t.Errorf("at width %d:\n%s", width, got)
			}
		}
	}
}

func TestClippedPathsKeepTheirEnds(t *testing.T) {
	var out strings.Builder
	folder := `"` + strings.Repeat("folder/", 10)
	if err := Table(&out, []string{"_file_"}, rowsOf([]string{folder + `a.json"`}, []string{folder + `b.json"`}), 40); err != nil {
		t.Fatal(err)
	}
	if got := out.String(); text.LongestLineLen(got) > 40 || !strings.Contains(got, "/a.json") || !strings.Contains(got, "/b.json") {
		t.Errorf("got\n%s", got)
	}
}
