package columnar

import (
	"bytes"
	"cmp"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"chronicle/internal/trajectory"
)

func TestAnyRowsCanBeReadFromTheirPagesAlone(t *testing.T) {
	calls := make([]trajectory.ToolCall, 5000)
	for i := range calls {
		calls[i] = trajectory.ToolCall{DocumentID: fmt.Sprint(i / 7), StepID: int64(i), IsCopiedContext: i%3 == 0}
		if i%5 > 0 {
			calls[i].Result, calls[i].IsError = trajectory.Some(strings.Repeat(fmt.Sprint(i), 2500)), trajectory.Some(i%2 == 0)
		}
	}
	var file bytes.Buffer
	w := NewWriter(&file, &trajectory.ToolCalls)
	if err := cmp.Or(w.Write(calls), w.Close()); err != nil {
		t.Fatal(err)
	}
	tail, err := Tail(bytes.NewReader(file.Bytes()), int64(file.Len()))
	if err != nil {
		t.Fatal(err)
	}
	layout, err := NewLayout(tail, int64(file.Len()))
	if err != nil || len(layout.Groups()) < 2 {
		t.Fatalf("want several row groups, and got the error %v", err)
	}
	fetch := func(spans []Span) (fetched [][]byte, _ error) {
		for _, s := range spans {
			fetched = append(fetched, file.Bytes()[s.Start:s.End])
		}
		return fetched, nil
	}
	random := rand.New(rand.NewPCG(1, 1))
	for range 8 {
		var rows []Span
		var want, got []trajectory.ToolCall
		for start := random.Int64N(900); start < 4800; start = rows[len(rows)-1].End + random.Int64N(900) {
			rows = append(rows, Span{start, start + 1 + random.Int64N(200)})
			want = append(want, calls[start:rows[len(rows)-1].End]...)
		}
		for group := range layout.Groups() {
			read, err := ReadRows(layout, &trajectory.ToolCalls, nil, group, rows, fetch)
			if err != nil {
				t.Fatal(err)
			}
			got = append(got, read...)
		}
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("the rows %v changed", rows)
		}
	}
}
