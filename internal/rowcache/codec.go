package rowcache

import (
	"encoding/binary"
	"math"
	"reflect"
	"time"
	"unsafe"
)

// This is a positional encoding of plain structs, whose decoded strings point
// into the index. Every repeat query loads an outcome for each source, and
// gob and JSON take five to twenty times as long over that.

var timeType = reflect.TypeFor[time.Time]()

// shapeOf describes t, so that a change to it changes the cache's version.
func shapeOf(t reflect.Type) string {
	shape := t.Kind().String()
	switch {
	case t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice:
		shape += shapeOf(t.Elem())
	case t.Kind() == reflect.Struct && t != timeType:
		for field := range t.Fields() {
			shape += "(" + field.Name + " " + shapeOf(field.Type) + ")"
		}
	}
	return shape
}

func appendText(dst []byte, text string) []byte {
	return append(binary.AppendVarint(dst, int64(len(text))), text...)
}

func appendBool(dst []byte, b bool) []byte {
	if b {
		return binary.AppendVarint(dst, 1)
	}
	return binary.AppendVarint(dst, 0)
}

func appendValue(dst []byte, v reflect.Value) []byte {
	switch v.Kind() {
	case reflect.String:
		return appendText(dst, v.String())
	case reflect.Bool:
		return appendBool(dst, v.Bool())
	case reflect.Float64:
		return binary.LittleEndian.AppendUint64(dst, math.Float64bits(v.Float()))
	case reflect.Pointer:
		if dst = appendBool(dst, !v.IsNil()); !v.IsNil() {
			dst = appendValue(dst, v.Elem())
		}
	case reflect.Slice:
		dst = binary.AppendVarint(dst, int64(v.Len()))
		for i := range v.Len() {
			dst = appendValue(dst, v.Index(i))
		}
	case reflect.Struct:
		if t, ok := reflect.TypeAssert[time.Time](v); ok {
			return binary.AppendVarint(dst, t.UnixMicro())
		}
		for i := range v.NumField() {
			dst = appendValue(dst, v.Field(i))
		}
	default:
		dst = binary.AppendVarint(dst, v.Int())
	}
	return dst
}

// decoder reads what this version wrote and a checksum vouches for.
type decoder struct{ rest string }

func (d *decoder) bytes() []byte { return unsafe.Slice(unsafe.StringData(d.rest), len(d.rest)) }

func (d *decoder) int() int64 {
	n, size := binary.Varint(d.bytes())
	d.rest = d.rest[size:]
	return n
}

func (d *decoder) word() uint64 {
	n := binary.LittleEndian.Uint64(d.bytes())
	d.rest = d.rest[8:]
	return n
}

func (d *decoder) text() (text string) {
	size := d.int()
	text, d.rest = d.rest[:size], d.rest[size:]
	return text
}

func (d *decoder) value(v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		v.SetString(d.text())
	case reflect.Bool:
		v.SetBool(d.int() != 0)
	case reflect.Float64:
		v.SetFloat(math.Float64frombits(d.word()))
	case reflect.Pointer:
		if d.int() != 0 {
			v.Set(reflect.New(v.Type().Elem()))
			d.value(v.Elem())
		}
	case reflect.Slice:
		if size := int(d.int()); size > 0 {
			v.Set(reflect.MakeSlice(v.Type(), size, size))
			for i := range size {
				d.value(v.Index(i))
			}
		}
	case reflect.Struct:
		if v.Type() == timeType {
			*(*time.Time)(v.Addr().UnsafePointer()) = time.UnixMicro(d.int()).UTC()
			return
		}
		for i := range v.NumField() {
			d.value(v.Field(i))
		}
	default:
		v.SetInt(d.int())
	}
}
