package duck

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"
)

func connect(t *testing.T) *Conn {
	t.Helper()
	db, err := Open(nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(db.Close)
	conn, err := db.Connect()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	return conn
}

func TestValuesAreExactJSON(t *testing.T) {
	conn := connect(t)
	for expr, want := range map[string]string{
		`NULL`:                           `null`,
		`[NULL]`:                         `[null]`,
		`-5::TINYINT`:                    `-5`,
		`18446744073709551615::UBIGINT`:  `18446744073709551615`,
		`-18446744073709551617::HUGEINT`: `-18446744073709551617`,
		`0.1::FLOAT`:                     `0.1`,
		`1e30`:                           `1e+30`,
		`'nan'::DOUBLE`:                  `null`,
		`-0.05`:                          `-0.05`,
		`12345678901234567890.12`:        `12345678901234567890.12`,
		Quote("it's \x00 a long\ntext"):  `"it's \u0000 a long\ntext"`,
		`'{"b": 1, "a": 12345678901234567890123}'::JSON`: `{"b":1,"a":12345678901234567890123}`,
		`'[NaN]'::JSON`:                        `"[NaN]"`,
		`TIMESTAMPTZ '2026-03-01 10:00:00.5Z'`: `"2026-03-01T11:00:00.5+01:00"`,
		`TIMESTAMP '2026-03-01 10:00:00'`:      `"2026-03-01T10:00:00"`,
		`'infinity'::DATE`:                     `"infinity"`,
		`{z: [DATE '1969-12-31'], a: true}`:    `{"z":["1969-12-31"],"a":true}`,
		`INTERVAL 90 MINUTE`:                   `"01:30:00"`,
		`MAP {'a': 1}`:                         `{"a":1}`,
		`[INTERVAL 1 DAY]`:                     `["1 day"]`,
		`'b'::ENUM('a', 'b')`:                  `"b"`,
	} {
		rows, err := conn.Query(t.Context(), "SELECT "+expr+"; -- end", time.FixedZone("", 3600))
		if err != nil {
			t.Errorf("%s: %v", expr, err)
			continue
		}
		if all, err := rows.All(t.Context()); err != nil || string(all[0][0]) != want {
			t.Errorf("%s = %s, %v; want %s", expr, all, err, want)
		}
	}
}

func TestRowsStreamAndStop(t *testing.T) {
	conn := connect(t)
	rows, err := conn.Query(t.Context(), "FROM range(1000000000000000)", time.UTC)
	if err != nil {
		t.Fatal(err)
	}
	if first, err := rows.Fetch(t.Context()); err != nil || string(first[1][0]) != "1" {
		t.Fatalf("got %d rows, %v", len(first), err)
	}
	rows.Close()

	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if rows, err = conn.Query(ctx, "SELECT sum(hash(range)) FROM range(1000000000000000)", time.UTC); err == nil {
		_, err = rows.All(ctx)
	}
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestALateErrorIsNotTheEnd(t *testing.T) {
	rows, err := connect(t).Query(t.Context(), "SELECT if(range = 900000, error('late'), 1) FROM range(1000000)", time.UTC)
	if err == nil {
		_, err = rows.All(t.Context())
	}
	if err == nil || !strings.Contains(err.Error(), "late") {
		t.Errorf("got %v", err)
	}
}
