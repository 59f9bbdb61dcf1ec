package paimon

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Type is a column's type as Paimon spells it, with or without " NOT NULL". A
// nested type is the text of its JSON object.
type Type string

// The types that this package writes.
const (
	String    Type = "STRING"
	BigInt    Type = "BIGINT"
	Double    Type = "DOUBLE"
	Boolean   Type = "BOOLEAN"
	Timestamp Type = "TIMESTAMP(6) WITH LOCAL TIME ZONE"
)

const notNull = " NOT NULL"

// Nullable returns t without " NOT NULL".
func (t Type) Nullable() Type { return Type(strings.TrimSuffix(string(t), notNull)) }

// MarshalJSON implements json.Marshaler.
func (t Type) MarshalJSON() ([]byte, error) {
	if strings.HasPrefix(string(t), "{") {
		return []byte(t), nil
	}
	return json.Marshal(string(t))
}

// UnmarshalJSON implements json.Unmarshaler.
func (t *Type) UnmarshalJSON(data []byte) error {
	if jsontext.Value(data).Kind() == '{' {
		*t = Type(data)
		return nil
	}
	return json.Unmarshal(data, (*string)(t))
}

// Field is a column. Its ID stays the same when it is renamed or moved.
type Field struct {
	ID          int    `json:"id"`
	Name        string `json:"name"`
	Type        Type   `json:"type"`
	Description string `json:"description,omitempty"`
}

// Schema is one version of a table's columns and options.
type Schema struct {
	Version        int               `json:"version"`
	ID             int64             `json:"id"`
	Fields         []Field           `json:"fields"`
	HighestFieldID int               `json:"highestFieldId"`
	PartitionKeys  []string          `json:"partitionKeys"`
	PrimaryKeys    []string          `json:"primaryKeys"`
	Options        map[string]string `json:"options"`
	TimeMillis     int64             `json:"timeMillis"`
}

// formatVersion is the newest version of schema and snapshot files known here.
const formatVersion = 3

// NewSchema returns the first schema of a table. It numbers the fields.
func NewSchema(fields []Field) *Schema {
	none := Schema{
		Version: formatVersion, ID: -1, HighestFieldID: -1,
		PartitionKeys: []string{}, PrimaryKeys: []string{},
		Options: map[string]string{
			"bucket": "-1", "file.format": "parquet", "manifest.format": "avro",
			"write-only": "true", // keeps other engines from compacting and expiring
		},
	}
	return none.Evolve(fields)
}

// Evolve returns the schema that follows s and has the given fields, or s if
// it has them already. A field keeps its ID if it keeps its name and type.
func (s *Schema) Evolve(fields []Field) *Schema {
	next := *s
	next.ID++
	next.TimeMillis = time.Now().UnixMilli()
	next.Fields = slices.Clone(fields)
	for i := range next.Fields {
		f := &next.Fields[i]
		if old, ok := s.Field(f.Name); ok && old.Type.Nullable() == f.Type.Nullable() {
			f.ID = old.ID
		} else {
			next.HighestFieldID++
			f.ID = next.HighestFieldID
		}
	}
	if slices.Equal(next.Fields, s.Fields) {
		return s
	}
	return &next
}

// Field finds a column by name.
func (s *Schema) Field(name string) (Field, bool) {
	return s.find(func(f Field) bool { return f.Name == name })
}

func (s *Schema) fieldByID(id int) (Field, bool) {
	return s.find(func(f Field) bool { return f.ID == id })
}

func (s *Schema) find(match func(Field) bool) (Field, bool) {
	if i := slices.IndexFunc(s.Fields, match); i >= 0 {
		return s.Fields[i], true
	}
	return Field{}, false
}

// check refuses a table whose rows are not simply the rows of its live files.
func (s *Schema) check() error {
	option := func(name, usual string) string {
		if value, ok := s.Options[name]; ok {
			return strings.ToLower(value)
		}
		return usual
	}
	switch {
	case s.Version > formatVersion:
		return unsupported("schema version %d", s.Version)
	case len(s.PrimaryKeys) > 0:
		return unsupported("primary keys")
	case len(s.PartitionKeys) > 0:
		return unsupported("partitions")
	case option("bucket", "-1") != "-1":
		return unsupported("fixed buckets")
	case option("manifest.format", "avro") != "avro":
		return unsupported("%s manifests", option("manifest.format", ""))
	case option("deletion-vectors.enabled", "false") != "false":
		return unsupported("deletion vectors")
	case option("data-evolution.enabled", "false") != "false":
		return unsupported("data-evolution.enabled")
	case option("data-file.path-directory", "") != "":
		return unsupported("data-file.path-directory")
	}
	return nil
}

func unsupported(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrUnsupported, fmt.Sprintf(format, args...))
}
