package paimon

import (
	"fmt"
	"sync"
	"time"

	"github.com/twmb/avro"
)

// The three kinds of Avro file. Paimon matches their fields by position, so
// the schemas keep its order and add nothing.

const (
	entryAdd    = 0
	entryDelete = 1
)

// manifestMeta is a record of a manifest list.
type manifestMeta struct {
	Version        int32        `avro:"_VERSION"`
	Name           string       `avro:"_FILE_NAME"`
	Size           int64        `avro:"_FILE_SIZE"`
	Added          int64        `avro:"_NUM_ADDED_FILES"`
	Deleted        int64        `avro:"_NUM_DELETED_FILES"`
	PartitionStats encodedStats `avro:"_PARTITION_STATS"`
	SchemaID       int64        `avro:"_SCHEMA_ID"`
}

// manifestEntry is a record of a data manifest.
type manifestEntry struct {
	Version      int32    `avro:"_VERSION"`
	Kind         int32    `avro:"_KIND"`
	Partition    []byte   `avro:"_PARTITION"`
	Bucket       int32    `avro:"_BUCKET"`
	TotalBuckets int32    `avro:"_TOTAL_BUCKETS"`
	File         fileMeta `avro:"_FILE"`
}

type fileMeta struct {
	Name          string       `avro:"_FILE_NAME"`
	Size          int64        `avro:"_FILE_SIZE"`
	Rows          int64        `avro:"_ROW_COUNT"`
	MinKey        []byte       `avro:"_MIN_KEY"`
	MaxKey        []byte       `avro:"_MAX_KEY"`
	KeyStats      encodedStats `avro:"_KEY_STATS"`
	Stats         encodedStats `avro:"_VALUE_STATS"`
	MinSequence   int64        `avro:"_MIN_SEQUENCE_NUMBER"`
	MaxSequence   int64        `avro:"_MAX_SEQUENCE_NUMBER"`
	SchemaID      int64        `avro:"_SCHEMA_ID"`
	Level         int32        `avro:"_LEVEL"`
	ExtraFiles    []string     `avro:"_EXTRA_FILES"`
	Created       *time.Time   `avro:"_CREATION_TIME"`
	DeleteRows    *int64       `avro:"_DELETE_ROW_COUNT"`
	EmbeddedIndex *[]byte      `avro:"_EMBEDDED_FILE_INDEX"`
	Source        *int32       `avro:"_FILE_SOURCE"`
	StatsColumns  *[]string    `avro:"_VALUE_STATS_COLS"` // null: every column
	ExternalPath  *string      `avro:"_EXTERNAL_PATH"`
	FirstRowID    *int64       `avro:"_FIRST_ROW_ID"`
	WriteColumns  *[]string    `avro:"_WRITE_COLS"`
}

// indexEntry is a record of an index manifest.
type indexEntry struct {
	Version   int32  `avro:"_VERSION"`
	Kind      int32  `avro:"_KIND"`
	Partition []byte `avro:"_PARTITION"`
	Bucket    int32  `avro:"_BUCKET"`
	Type      string `avro:"_INDEX_TYPE"`
	Name      string `avro:"_FILE_NAME"`
	Size      int64  `avro:"_FILE_SIZE"`
	Rows      int64  `avro:"_ROW_COUNT"`
}

// record is any of the three. Its weight estimates its size in memory.
type record interface{ weight() int }

func (m manifestMeta) weight() int { return 256 + len(m.Name) }
func (e indexEntry) weight() int   { return 128 + len(e.Type) + len(e.Name) }

func (e manifestEntry) weight() int {
	weight := 640 + len(e.File.Name) + len(e.File.Stats.Min) + len(e.File.Stats.Max)
	if nulls := e.File.Stats.Nulls; nulls != nil {
		weight += 48 * len(*nulls) // a count and a name
	}
	return weight
}

func statsSchema(name string) string {
	return fmt.Sprintf(`{"type":"record","name":%q,"fields":[
		{"name":"_MIN_VALUES","type":"bytes"},
		{"name":"_MAX_VALUES","type":"bytes"},
		{"name":"_NULL_COUNTS","type":["null",{"type":"array","items":["null","long"]}],"default":null}]}`, name)
}

var listSchema = sync.OnceValue(func() *avro.Schema {
	return avro.MustParse(`{"type":"record","name":"ManifestFileMeta","fields":[
		{"name":"_VERSION","type":"int"},
		{"name":"_FILE_NAME","type":"string"},
		{"name":"_FILE_SIZE","type":"long"},
		{"name":"_NUM_ADDED_FILES","type":"long"},
		{"name":"_NUM_DELETED_FILES","type":"long"},
		{"name":"_PARTITION_STATS","type":` + statsSchema("PartitionStats") + `},
		{"name":"_SCHEMA_ID","type":"long"}]}`)
})

var manifestSchema = sync.OnceValue(func() *avro.Schema {
	return avro.MustParse(`{"type":"record","name":"ManifestEntry","fields":[
		{"name":"_VERSION","type":"int"},
		{"name":"_KIND","type":"int"},
		{"name":"_PARTITION","type":"bytes"},
		{"name":"_BUCKET","type":"int"},
		{"name":"_TOTAL_BUCKETS","type":"int"},
		{"name":"_FILE","type":{"type":"record","name":"DataFileMeta","fields":[
			{"name":"_FILE_NAME","type":"string"},
			{"name":"_FILE_SIZE","type":"long"},
			{"name":"_ROW_COUNT","type":"long"},
			{"name":"_MIN_KEY","type":"bytes"},
			{"name":"_MAX_KEY","type":"bytes"},
			{"name":"_KEY_STATS","type":` + statsSchema("KeyStats") + `},
			{"name":"_VALUE_STATS","type":` + statsSchema("ValueStats") + `},
			{"name":"_MIN_SEQUENCE_NUMBER","type":"long"},
			{"name":"_MAX_SEQUENCE_NUMBER","type":"long"},
			{"name":"_SCHEMA_ID","type":"long"},
			{"name":"_LEVEL","type":"int"},
			{"name":"_EXTRA_FILES","type":{"type":"array","items":"string"}},
			{"name":"_CREATION_TIME","type":["null",{"type":"long","logicalType":"timestamp-millis"}],"default":null},
			{"name":"_DELETE_ROW_COUNT","type":["null","long"],"default":null},
			{"name":"_EMBEDDED_FILE_INDEX","type":["null","bytes"],"default":null},
			{"name":"_FILE_SOURCE","type":["null","int"],"default":null},
			{"name":"_VALUE_STATS_COLS","type":["null",{"type":"array","items":"string"}],"default":null},
			{"name":"_EXTERNAL_PATH","type":["null","string"],"default":null},
			{"name":"_FIRST_ROW_ID","type":["null","long"],"default":null},
			{"name":"_WRITE_COLS","type":["null",{"type":"array","items":"string"}],"default":null}]}}]}`)
})

var indexSchema = sync.OnceValue(func() *avro.Schema {
	return avro.MustParse(`{"type":"record","name":"IndexManifestEntry","fields":[
		{"name":"_VERSION","type":"int"},
		{"name":"_KIND","type":"int"},
		{"name":"_PARTITION","type":"bytes"},
		{"name":"_BUCKET","type":"int"},
		{"name":"_INDEX_TYPE","type":"string"},
		{"name":"_FILE_NAME","type":"string"},
		{"name":"_FILE_SIZE","type":"long"},
		{"name":"_ROW_COUNT","type":"long"}]}`)
})
