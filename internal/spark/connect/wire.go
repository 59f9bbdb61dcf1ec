package connect

import (
	"errors"
	"maps"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// message is a protobuf message in its wire form. The field numbers in this
// package are those of Spark's connect/base.proto and relations.proto.
type message []byte

func (m message) with(field protowire.Number, value []byte) message {
	return protowire.AppendBytes(protowire.AppendTag(slices.Clip(m), field, protowire.BytesType), value)
}

func (m message) text(field protowire.Number, values ...string) message {
	m = slices.Clip(m)
	for _, value := range values {
		m = protowire.AppendString(protowire.AppendTag(m, field, protowire.BytesType), value)
	}
	return m
}

func (m message) number(field protowire.Number, value uint64) message {
	return protowire.AppendVarint(protowire.AppendTag(slices.Clip(m), field, protowire.VarintType), value)
}

// pairs adds a map, which has the form of a list of KeyValue too.
func (m message) pairs(field protowire.Number, pairs map[string]string) message {
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		m = m.with(field, message{}.text(1, key).text(2, pairs[key]))
	}
	return m
}

var errMalformed = errors.New("the reply from Spark is malformed")

// all returns the strings or messages at a path of fields.
func (m message) all(path ...protowire.Number) (found []message, err error) {
	if len(path) == 0 {
		return []message{m}, nil
	}
	for len(m) > 0 {
		field, kind, size := protowire.ConsumeField(m)
		if size < 0 {
			return nil, errMalformed
		}
		if field == path[0] && kind == protowire.BytesType {
			value, _ := protowire.ConsumeBytes(m[protowire.SizeTag(field):])
			below, err := message(value).all(path[1:]...)
			if err != nil {
				return nil, err
			}
			found = append(found, below...)
		}
		m = m[size:]
	}
	return found, nil
}

// codec has gRPC pass messages as they are.
type codec struct{}

func (codec) Name() string                  { return "proto" }
func (codec) Marshal(v any) ([]byte, error) { return v.(message), nil }
func (codec) Unmarshal(data []byte, v any) error {
	*v.(*message) = data
	return nil
}

// Relation is a plan that gives rows.
type Relation struct{ wire message }

// SQL is the rows of a statement.
func SQL(text string) Relation { return Relation{message{}.with(10, message{}.text(1, text))} }

// Read is the rows of files. schema is a StructType as JSON.
func Read(format, schema string, options map[string]string, paths []string) Relation {
	source := message{}.text(1, format).text(2, schema).pairs(3, options).text(4, paths...)
	return Relation{message{}.with(2, message{}.with(2, source))}
}

// View is a relation under a name.
type View struct {
	Name     string
	Relation Relation
}

// With is the rows of a statement that may name views, which last only as long as it does.
func With(sql string, views ...View) Relation {
	if len(views) == 0 {
		return SQL(sql)
	}
	with := message{}.with(1, SQL(sql).wire)
	for _, v := range views {
		with = with.with(2, message{}.with(16, message{}.with(1, v.Relation.wire).text(2, v.Name)))
	}
	return Relation{message{}.with(41, with)}
}

// plan is a Plan with a root. One with a command cannot be made here.
func (r Relation) plan() message { return message{}.with(1, r.wire) }
