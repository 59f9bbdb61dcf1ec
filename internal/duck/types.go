package duck

import (
	"cmp"
	"slices"

	duckdb "github.com/duckdb/duckdb-go-bindings"
)

// valueType is what conversion needs to know of a DuckDB type.
type valueType struct {
	id       duckdb.Type
	json     bool
	storage  duckdb.Type // of a decimal
	scale    int         // of a decimal
	children []valueType // of a list or struct
	names    []string    // of a struct
}

// typeOf reads and destroys logical.
func typeOf(logical duckdb.LogicalType) valueType {
	defer duckdb.DestroyLogicalType(&logical)
	t := valueType{id: duckdb.GetTypeId(logical)}
	switch t.id {
	case duckdb.TypeVarchar:
		t.json = duckdb.LogicalTypeGetAlias(logical) == "JSON"
	case duckdb.TypeDecimal:
		t.storage, t.scale = duckdb.DecimalInternalType(logical), int(duckdb.DecimalScale(logical))
	case duckdb.TypeList:
		t.children = []valueType{typeOf(duckdb.ListTypeChildType(logical))}
	case duckdb.TypeStruct:
		for i := range duckdb.StructTypeChildCount(logical) {
			t.names = append(t.names, duckdb.StructTypeChildName(logical, i))
			t.children = append(t.children, typeOf(duckdb.StructTypeChildType(logical, i)))
		}
	}
	return t
}

// convertedTypes are the types that vector.appendJSON knows.
var convertedTypes = map[duckdb.Type]string{
	duckdb.TypeSQLNull: "NULL", duckdb.TypeBoolean: "BOOLEAN", duckdb.TypeVarchar: "VARCHAR",
	duckdb.TypeTinyInt: "TINYINT", duckdb.TypeSmallInt: "SMALLINT", duckdb.TypeInteger: "INTEGER",
	duckdb.TypeBigInt: "BIGINT", duckdb.TypeHugeInt: "HUGEINT",
	duckdb.TypeUTinyInt: "UTINYINT", duckdb.TypeUSmallInt: "USMALLINT", duckdb.TypeUInteger: "UINTEGER",
	duckdb.TypeUBigInt: "UBIGINT", duckdb.TypeUHugeInt: "UHUGEINT",
	duckdb.TypeFloat: "FLOAT", duckdb.TypeDouble: "DOUBLE", duckdb.TypeDecimal: "DECIMAL",
	duckdb.TypeDate: "DATE", duckdb.TypeTimestampTZ: "TIMESTAMPTZ", duckdb.TypeTimestamp: "TIMESTAMP",
	duckdb.TypeTimestampS: "TIMESTAMP_S", duckdb.TypeTimestampMS: "TIMESTAMP_MS", duckdb.TypeTimestampNS: "TIMESTAMP_NS",
	duckdb.TypeList: "LIST", duckdb.TypeStruct: "STRUCT",
}

var otherTypes = map[duckdb.Type]string{
	duckdb.TypeTime: "TIME", duckdb.TypeInterval: "INTERVAL", duckdb.TypeBlob: "BLOB", duckdb.TypeUUID: "UUID",
	duckdb.TypeMap: "MAP", duckdb.TypeArray: "ARRAY", duckdb.TypeUnion: "UNION", duckdb.TypeVariant: "VARIANT",
}

func (t valueType) name() string {
	if t.json {
		return "JSON"
	}
	return cmp.Or(convertedTypes[t.id], otherTypes[t.id], "VARCHAR")
}

func (t valueType) convertible() bool {
	_, known := convertedTypes[t.id]
	return known && !slices.Contains(t.names, "") &&
		!slices.ContainsFunc(t.children, func(child valueType) bool { return !child.convertible() })
}

func (t valueType) nested() bool {
	return slices.Contains([]duckdb.Type{
		duckdb.TypeList, duckdb.TypeStruct, duckdb.TypeMap, duckdb.TypeArray, duckdb.TypeUnion, duckdb.TypeVariant,
	}, t.id)
}
