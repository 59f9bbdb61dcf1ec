package paimon

import (
	"encoding/hex"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestBinaryRowMatchesPaimonsLayout(t *testing.T) {
	const want = "00000002" + "0000000000000000" + "546f6e7900000084" + "1400000000000000"
	if got := hex.EncodeToString(encodeRow([]any{"Tony", int64(20)})); got != want {
		t.Errorf("got %s", got)
	}
	if got := encodeRow(nil); !reflect.DeepEqual(got, make([]byte, 12)) {
		t.Errorf("the empty row is %x", got)
	}
}

func TestBinaryRowsSurvive(t *testing.T) {
	types := map[Type]*rapid.Generator[any]{
		String: rapid.String().AsAny(), BigInt: rapid.Int64().AsAny(), Double: rapid.Float64().AsAny(), Boolean: rapid.Bool().AsAny(),
		Timestamp: rapid.Map(rapid.Int64Range(-1e15, 1e16), func(us int64) any { return time.UnixMicro(us).UTC() }),
	}
	rapid.Check(t, func(t *rapid.T) {
		fields := rapid.SliceOfN(rapid.SampledFrom([]Type{String, BigInt, Double, Boolean, Timestamp}), 0, 130).Draw(t, "types")
		values := make([]any, len(fields))
		for i, field := range fields {
			if rapid.Bool().Draw(t, "set") {
				values[i] = types[field].Draw(t, "value")
			}
		}
		row := encodeRow(values)
		for i, field := range fields {
			if got := decodeField(row, i, field); got != values[i] {
				t.Fatalf("field %d is %v, want %v", i, got, values[i])
			}
			// A cut row gives the value or nothing.
			if got := decodeField(row[:len(row)/2], i, field); got != nil && got != values[i] {
				t.Fatalf("field %d of a cut row is %v", i, got)
			}
		}
	})
}

func TestShortenedBoundsStillHoldTheText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		letters := rapid.SampledFrom([]rune{'a', 0x7f, 'é', 0xd7ff, 0xffff, utf8.MaxRune})
		text := strings.Repeat("a", boundBytes-6) + rapid.StringOfN(letters, 0, 12, -1).Draw(t, "end")
		low, high := shorten(text), shortenUp(text)
		if low > text || high < text || !utf8.ValidString(low+high) || len(high) > boundBytes+1 {
			t.Fatalf("%q is not within %q and %q", text, low, high)
		}
	})
}
