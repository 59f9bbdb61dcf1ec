package transfer

import (
	"bytes"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"chronicle/internal/fault"
	"chronicle/internal/store"
	"chronicle/location"
)

func filesOf(t testing.TB, dir *location.Location) map[string]string {
	files, tree := map[string]string{}, os.DirFS(dir.String())
	check(t, fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var data []byte
			data, err = fs.ReadFile(tree, path)
			files[path] = string(data)
		}
		return err
	}))
	return files
}

func restored(t testing.TB, from *location.Location) map[string]string {
	out := newFolder(t)
	_, err := Restore(t.Context(), verified(t, from), Target{Location: out})
	check(t, err)
	return filesOf(t, out)
}

func TestRecordsComeBackByteForByte(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("{\"id\":\"wide\",\"n\":[7]}\r\n\"🌊\"\r\n")
	files := map[string]string{
		"log.jsonl":        "\uFEFF{\"id\": 1, \"timestamp\": \"noon\", \"n\": [1.50, 2]}\r\n\r\n  {\"id\":\"b\",\"n\":[{\"x\":NaN}]}\n{\"id\":\"cut\n[1]",
		"deep/pretty.json": "{\n  \"id\": \"doc\",\n  \"n\": [\"a\\ud800\"]\n}\n\n",
		"lines.json":       "1\n2\n",
		"wide.ndjson":      utf16,
		"blank.jsonl":      " \n\n",
		"empty.json":       "",
	}
	from, to := put(t, newFolder(t), "packed.jsonl.gz", gzipped("null\n")), newFolder(t)
	for name, text := range files {
		put(t, from, name, text)
	}
	result := imported(t, ImportOptions{From: from, To: to, Columns: []store.RecordColumn{{Name: "first", Path: "$.n[0]"}}})
	if result.Notes.DamagedLines != 1 {
		t.Errorf("%d damaged lines", result.Notes.DamagedLines)
	}
	files["packed.jsonl"] = "null\n"
	if got := restored(t, to); !maps.Equal(got, files) {
		t.Errorf("got %q", got)
	}
	wantRows(t, to, `SELECT id, "timestamp", first, data IS NULL FROM records WHERE filename IN ('log.jsonl', 'wide.ndjson', 'deep/pretty.json')`,
		"1 noon 1.50 false", `b log.jsonl#3 {"x":null} false`, "doc deep/pretty.json#1 a\uFFFD false", "log.jsonl#4 log.jsonl#4 null true",
		"log.jsonl#5 log.jsonl#5 null false", "wide wide.ndjson#1 7 false", "wide.ndjson#2 wide.ndjson#2 null false")

	// A second folder has a file of the same name; the store's column applies.
	imported(t, ImportOptions{From: put(t, newFolder(t), "lines.json", `{"n":[3]}`), To: to, Mode: store.Append})
	clone := newFolder(t)
	imported(t, ImportOptions{From: to, To: clone})
	_, err := Compact(t.Context(), clone, store.Options{})
	check(t, err)
	wantRows(t, clone, "SELECT first FROM records WHERE filename = 'lines.json'", "3", "null", "null")
	if got := slices.Collect(maps.Values(restored(t, clone))); len(got) != len(files)+1 || !slices.Contains(got, `{"n":[3]}`) || !slices.Contains(got, "1\n2\n") {
		t.Errorf("got %q", got)
	}
}

func TestAnyLinesSurvive(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"\n", "\n", "\r\n", " ", "{}", `{"id":1}`, "[", "]", "NaN", `"`, "\xff", "\uFEFF", "\x00", "é"})
	texts := rapid.Map(rapid.SliceOf(pieces), func(parts []string) string { return "0\n" + strings.Join(parts, "") })
	from, to := newFolder(t), newFolder(t)
	for seed := range 200 {
		put(t, from, fmt.Sprint(seed, ".jsonl"), texts.Example(seed))
	}
	put(t, from, "blocks.jsonl", strings.Repeat(`{"text":"`+strings.Repeat("x", 3<<20)+"\"}\n", 4))
	imported(t, ImportOptions{From: from, To: to, Format: store.Records})
	if !maps.Equal(restored(t, to), filesOf(t, from)) {
		t.Error("the files changed")
	}
}

func TestRecordsThatAreRefused(t *testing.T) {
	for want, opts := range map[string]ImportOptions{
		"neither a JSON document": {From: put(t, newFolder(t), "a.json", "{\n\"a\": }"), Format: store.Records},
		"no line of it is JSON":   {From: put(t, newFolder(t), "a.jsonl", "a,b\n1,2\n"), Format: store.Records},
		"UTF-16 is damaged":       {From: put(t, newFolder(t), "a.jsonl", "\xff\xfe1\x00\n\x00\x00\xd8"), Format: store.Records},
		"already has a column":    {From: at(t, examples), Columns: []store.RecordColumn{{Name: "Data", Path: "$"}}},
		"must be a letter":        {From: at(t, examples), Columns: []store.RecordColumn{{Name: `a"b`, Path: "$"}}},
		"is no path":              {From: at(t, examples), Columns: []store.RecordColumn{{Name: "a", Path: "$.a[*]"}}},
	} {
		opts.To = newFolder(t)
		if _, err := tryImport(t, opts); fault.KindOf(err) != fault.Invalid || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestChangedRecordsAreNotSentToSync(t *testing.T) {
	from, to := put(t, newFolder(t), "a.jsonl", "1\n"), newFolder(t)
	imported(t, ImportOptions{From: from, To: to, Format: store.Records})
	_, err := tryImport(t, ImportOptions{From: put(t, from, "a.jsonl", "1\n2\n"), To: to, Mode: store.Append})
	if fault.KindOf(err) != fault.Conflict || strings.Contains(err.Error(), "sync") {
		t.Errorf("got %v", err)
	}
}

func TestReplaceChangesTheKindOfAStore(t *testing.T) {
	from, to := put(t, newFolder(t), "a.json", strings.TrimSpace(atif("a", 1)), "b.json", atif("b", 1)), newFolder(t)
	imported(t, ImportOptions{From: from, To: to})
	for _, name := range []string{"one", "two"} {
		imported(t, ImportOptions{From: from, To: to, Mode: store.Replace, Columns: []store.RecordColumn{{Name: name, Path: "$.session_id"}}})
		wantRows(t, to, "SELECT "+name+", (SELECT count(*) FROM runs) FROM records", "a 0", "b 0")
	}
	var joined bytes.Buffer
	if _, err := Restore(t.Context(), verified(t, to), Target{Stdout: &joined}); err != nil || joined.String() != atif("a", 1)+atif("b", 1) {
		t.Errorf("got %q, %v", &joined, err)
	}
	imported(t, ImportOptions{From: from, To: to, Mode: store.Replace})
	wantRuns(t, to, "a:1", "b:1")
}

func TestRestoredFilesStayInTheirFolder(t *testing.T) {
	var origins []store.Origin
	for i, path := range []string{"../a.json", "/etc/a.json", "a//b.json", "d.json", "d.json/e.json", "ok/a.json"} {
		origins = append(origins, store.Origin{ID: fmt.Sprint(i), URI: path, Path: path})
	}
	names, moved := placeFiles(origins)
	if moved != 4 || names["5"] != "ok/a.json" || slices.ContainsFunc(slices.Collect(maps.Values(names)), func(name string) bool { return !fs.ValidPath(name) }) {
		t.Errorf("got %q", names)
	}
}
