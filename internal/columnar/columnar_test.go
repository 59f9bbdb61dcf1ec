package columnar

import (
	"bytes"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"chronicle/internal/trajectory"
)

func roundTrip[T any](t *testing.T, table *trajectory.Table[T], rows []T, columns []string) []T {
	t.Helper()
	var file bytes.Buffer
	w := NewWriter(&file, table)
	if err := w.Write(rows); err != nil {
		t.Fatal(err)
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	var got []T
	err := Read(bytes.NewReader(file.Bytes()), int64(file.Len()), table, columns, func(batch []T) error {
		got = append(got, batch...)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return got
}

func TestRowsSurviveAcrossPagesAndRowGroups(t *testing.T) {
	var calls []trajectory.ToolCall
	for i := range 10_000 {
		call := trajectory.ToolCall{DocumentID: fmt.Sprint(i / 7), StepID: int64(i), IsCopiedContext: i%3 == 0}
		if i%2 == 0 {
			call.Result = trajectory.Some(strings.Repeat("é", i))
			call.IsError = trajectory.Some(i%4 == 0)
			call.Arguments = `{"a":1}`
		}
		calls = append(calls, call)
	}
	if got := roundTrip(t, &trajectory.ToolCalls, calls, nil); !reflect.DeepEqual(got, calls) {
		t.Error("calls changed")
	}
}

func TestOnlyNamedColumnsAreRead(t *testing.T) {
	at := time.Date(2026, 3, 1, 10, 0, 0, 5000, time.UTC)
	runs := []trajectory.Run{{DocumentID: "a", StartedAt: at, Reward: trajectory.Some(0.5)}, {DocumentID: "b"}}
	want := []trajectory.Run{{StartedAt: at, Reward: trajectory.Some(0.5)}, {}}
	if got := roundTrip(t, &trajectory.Runs, runs, []string{"started_at", "reward"}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}
