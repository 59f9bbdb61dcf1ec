package paimon

import (
	"encoding/binary"
	"fmt"
	"math"
	"strings"
	"time"
)

// A BinaryRow is a big-endian field count, null bits, an 8-byte slot a field,
// and then the values that do not fit their slots. All but the count is
// little-endian, and offsets start after the count.

var le = binary.LittleEndian

const (
	inlineMark = 0x80 // in a slot's last byte: the string is in the slot
	slotBytes  = 8
)

func nullBytes(fields int) int { return (fields + 71) / 64 * 8 }

// encodeRow encodes values of the Go types that a Row holds.
func encodeRow(values []any) []byte {
	header := nullBytes(len(values))
	row := make([]byte, header+slotBytes*len(values))
	for i, value := range values {
		var slot uint64
		switch v := value.(type) {
		case int64:
			slot = uint64(v)
		case float64:
			slot = math.Float64bits(v)
		case bool:
			if v {
				slot = 1
			}
		case time.Time:
			slot = uint64(len(row))<<32 | uint64(v.Nanosecond()%1e6)
			row = le.AppendUint64(row, uint64(v.UnixMilli()))
		case string:
			if len(v) < slotBytes {
				inline := [slotBytes]byte{7: inlineMark | byte(len(v))}
				copy(inline[:], v)
				slot = le.Uint64(inline[:])
			} else {
				slot = uint64(len(row))<<32 | uint64(len(v))
				row = append(append(row, v...), make([]byte, -len(v)&7)...)
			}
		default:
			row[(i+8)/8] |= 1 << (i % 8)
		}
		le.PutUint64(row[header+slotBytes*i:], slot)
	}
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(values))), row...)
}

// decodeField returns field i of an encoded row. It returns nil for NULL, for
// a type that it does not know, and for bytes that are no such row.
func decodeField(encoded []byte, i int, t Type) any {
	if len(encoded) < 4 {
		return nil
	}
	fields, row := int(binary.BigEndian.Uint32(encoded)), encoded[4:]
	if i >= fields || fields > len(row) || nullBytes(fields)+slotBytes*fields > len(row) || row[(i+8)/8]&(1<<(i%8)) != 0 {
		return nil
	}
	bytes := row[nullBytes(fields)+slotBytes*i:][:slotBytes]
	slot := le.Uint64(bytes)
	offset, low := slot>>32, slot&math.MaxUint32
	switch kind := kindOf(t); {
	case kind == kindLong:
		return int64(slot)
	case kind == kindInt:
		return int64(int32(slot))
	case kind == kindDouble:
		return math.Float64frombits(slot)
	case kind == kindFloat:
		return float64(math.Float32frombits(uint32(slot)))
	case kind == kindBool:
		return bytes[0] != 0
	case kind == kindMillis:
		return time.UnixMilli(int64(slot)).UTC()
	case kind == kindMicros && offset+8 <= uint64(len(row)):
		return time.UnixMilli(int64(le.Uint64(row[offset:]))).Add(time.Duration(low)).UTC()
	case kind == kindString && bytes[7]&inlineMark != 0:
		return string(bytes[:bytes[7]&7])
	case kind == kindString && offset+low <= uint64(len(row)):
		return string(row[offset : offset+low])
	}
	return nil
}

// kind groups the types that are stored alike.
type kind uint8

const (
	kindUnknown kind = iota
	kindString
	kindLong
	kindInt
	kindDouble
	kindFloat
	kindBool
	kindMillis
	kindMicros
)

func kindOf(t Type) kind {
	name := string(t.Nullable())
	switch {
	case name == string(String) || strings.HasPrefix(name, "VARCHAR"):
		return kindString
	case name == string(BigInt):
		return kindLong
	case name == "INT":
		return kindInt
	case name == string(Double):
		return kindDouble
	case name == "FLOAT":
		return kindFloat
	case name == string(Boolean):
		return kindBool
	}
	var precision int
	switch _, err := fmt.Sscanf(strings.Replace(name, "_LTZ", "", 1), "TIMESTAMP(%d)", &precision); {
	case err != nil || precision > 6:
		return kindUnknown
	case precision > 3:
		return kindMicros
	}
	return kindMillis
}
