package duck

import (
	"math"
	"math/big"
	"strconv"
	"time"
	"unsafe"

	duckdb "github.com/duckdb/duckdb-go-bindings"
	"github.com/go-json-experiment/json/jsontext"
)

// vector is one column of a chunk, in DuckDB's memory.
type vector struct {
	valueType
	data, validity unsafe.Pointer
	members        []vector
	zone           *time.Location
}

func newVector(raw duckdb.Vector, t valueType, zone *time.Location) vector {
	v := vector{valueType: t, data: duckdb.VectorGetData(raw), validity: duckdb.VectorGetValidity(raw), zone: zone}
	for i, child := range t.children {
		if t.id == duckdb.TypeList {
			v.members = append(v.members, newVector(duckdb.ListVectorGetChild(raw), child, zone))
		} else {
			v.members = append(v.members, newVector(duckdb.StructVectorGetChild(raw, duckdb.IdxT(i)), child, zone))
		}
	}
	return v
}

func at[T any](data unsafe.Pointer, row uint64) *T {
	var zero T
	return (*T)(unsafe.Add(data, uintptr(row)*unsafe.Sizeof(zero)))
}

func (v *vector) appendJSON(dst []byte, row uint64) []byte {
	if v.id == duckdb.TypeSQLNull || (v.validity != nil && *at[uint64](v.validity, row/64)&(1<<(row%64)) == 0) {
		return append(dst, "null"...)
	}
	switch v.id {
	case duckdb.TypeBoolean:
		return strconv.AppendBool(dst, *at[bool](v.data, row))
	case duckdb.TypeVarchar:
		return v.appendText(dst, row)
	case duckdb.TypeFloat:
		return AppendFloat(dst, float64(*at[float32](v.data, row)), 32)
	case duckdb.TypeDouble:
		return AppendFloat(dst, *at[float64](v.data, row), 64)
	case duckdb.TypeDecimal:
		return appendDecimal(dst, string(appendInteger(nil, v.storage, v.data, row)), v.scale)
	case duckdb.TypeDate, duckdb.TypeTimestampTZ, duckdb.TypeTimestamp,
		duckdb.TypeTimestampS, duckdb.TypeTimestampMS, duckdb.TypeTimestampNS:
		return v.appendTime(dst, row)
	case duckdb.TypeList:
		offset, length := duckdb.ListEntryMembers(at[duckdb.ListEntry](v.data, row))
		dst = append(dst, '[')
		for i := range length {
			dst = v.members[0].appendJSON(appendComma(dst, i > 0), offset+i)
		}
		return append(dst, ']')
	case duckdb.TypeStruct:
		dst = append(dst, '{')
		for i, name := range v.names {
			dst = v.members[i].appendJSON(append(AppendString(appendComma(dst, i > 0), name), ':'), row)
		}
		return append(dst, '}')
	}
	return appendInteger(dst, v.id, v.data, row)
}

func appendComma(dst []byte, needed bool) []byte {
	if needed {
		return append(dst, ',')
	}
	return dst
}

// AppendString spells a text of a result.
func AppendString(dst []byte, text string) []byte {
	dst, _ = jsontext.AppendQuote(dst, text) // it fails only to say that it replaced bad UTF-8
	return dst
}

func (v *vector) appendText(dst []byte, row uint64) []byte {
	// The layout is duckdb_string_t: a length, then 12 bytes of text or else a
	// prefix and a pointer. Reading it here saves two C calls and two copies.
	cell := unsafe.Pointer(at[duckdb.StringT](v.data, row))
	length, start := *(*uint32)(cell), unsafe.Add(cell, 4)
	if length > 12 {
		start = *(*unsafe.Pointer)(unsafe.Add(cell, 8))
	}
	text := unsafe.String((*byte)(start), length)
	if v.json {
		// DuckDB's JSON may hold line breaks, and NaN; the latter stays a string.
		if out, err := jsontext.AppendFormat(dst, []byte(text), jsontext.AllowDuplicateNames(true)); err == nil {
			return out
		}
	}
	return AppendString(dst, text)
}

// AppendFloat spells a number of a result. JSON has no NaN or infinity.
func AppendFloat(dst []byte, f float64, bits int) []byte {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return append(dst, "null"...)
	}
	return jsontext.AppendFloat(dst, f, bits)
}

func appendInteger(dst []byte, id duckdb.Type, data unsafe.Pointer, row uint64) []byte {
	switch id {
	case duckdb.TypeTinyInt:
		return strconv.AppendInt(dst, int64(*at[int8](data, row)), 10)
	case duckdb.TypeSmallInt:
		return strconv.AppendInt(dst, int64(*at[int16](data, row)), 10)
	case duckdb.TypeInteger:
		return strconv.AppendInt(dst, int64(*at[int32](data, row)), 10)
	case duckdb.TypeBigInt:
		return strconv.AppendInt(dst, *at[int64](data, row), 10)
	case duckdb.TypeUTinyInt:
		return strconv.AppendUint(dst, uint64(*at[uint8](data, row)), 10)
	case duckdb.TypeUSmallInt:
		return strconv.AppendUint(dst, uint64(*at[uint16](data, row)), 10)
	case duckdb.TypeUInteger:
		return strconv.AppendUint(dst, uint64(*at[uint32](data, row)), 10)
	case duckdb.TypeUBigInt:
		return strconv.AppendUint(dst, *at[uint64](data, row), 10)
	}
	halves := at[[2]uint64](data, row)
	n := new(big.Int).SetUint64(halves[1])
	if id == duckdb.TypeHugeInt {
		n.SetInt64(int64(halves[1]))
	}
	return n.Lsh(n, 64).Add(n, new(big.Int).SetUint64(halves[0])).Append(dst, 10)
}

func appendDecimal(dst []byte, digits string, scale int) []byte {
	if digits[0] == '-' {
		dst, digits = append(dst, '-'), digits[1:]
	}
	for len(digits) <= scale {
		digits = "0" + digits
	}
	point := len(digits) - scale
	if dst = append(dst, digits[:point]...); scale > 0 {
		dst = append(append(dst, '.'), digits[point:]...)
	}
	return dst
}

func (v *vector) appendTime(dst []byte, row uint64) []byte {
	// A TIMESTAMP is a wall clock reading, so it gets no offset.
	layout, zone := "2006-01-02T15:04:05.999999999", time.UTC
	var n, infinity int64
	if v.id == duckdb.TypeDate {
		n, infinity = int64(*at[int32](v.data, row)), math.MaxInt32
	} else {
		n, infinity = *at[int64](v.data, row), math.MaxInt64
	}
	t := time.UnixMicro(n)
	switch {
	case n == infinity:
		return append(dst, `"infinity"`...)
	case n == -infinity:
		return append(dst, `"-infinity"`...)
	case v.id == duckdb.TypeDate:
		t, layout = time.Unix(n*86400, 0), time.DateOnly
	case v.id == duckdb.TypeTimestampTZ:
		layout, zone = time.RFC3339Nano, v.zone
	case v.id == duckdb.TypeTimestampS:
		t = time.Unix(n, 0)
	case v.id == duckdb.TypeTimestampMS:
		t = time.UnixMilli(n)
	case v.id == duckdb.TypeTimestampNS:
		t = time.Unix(0, n)
	}
	return append(t.In(zone).AppendFormat(append(dst, '"'), layout), '"')
}
