package format_test

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"chronicle/internal/format"
	"chronicle/internal/testpeer"
	"chronicle/internal/trajectory"
)

// exportTo writes docs to a new folder, which it returns.
func exportTo(t *testing.T, file, name string, docs []trajectory.Document) string {
	dir := t.TempDir()
	text, _ := encode(t, name, strings.HasSuffix(file, ".jsonl"), docs)
	if err := os.WriteFile(filepath.Join(dir, file), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestConvertedATIFPassesTheValidator(t *testing.T) {
	python := testpeer.Program(t, "atif-python")
	docs := slices.DeleteFunc(runsOf(t, samples(t)), func(doc trajectory.Document) bool { return doc.Run.Format == format.ATIF })
	odd, _ := encode(t, format.Storyline, false, decode(t, "odd.json", oddATIF).docs)
	docs = append(docs, decode(t, "odd.json", odd).docs...)
	const validate = "import atif\nprint(sum(1 for line in open('runs.jsonl', 'rb') if atif.Trajectory.model_validate_json(line)))"
	got := testpeer.Run(t, exportTo(t, "runs.jsonl", format.ATIF, docs), python, "-c", validate)
	equal(t, strings.TrimSpace(got), strconv.Itoa(len(docs)))
}

// sorted describes runs in an order of their own, since pChronicle has another.
func sorted(docs []trajectory.Document, describe func(trajectory.Document) string) string {
	var texts []string
	for _, doc := range docs {
		texts = append(texts, describe(doc))
	}
	slices.Sort(texts)
	return strings.Join(texts, "\n")
}

func TestStorylineMovesThroughPChronicle(t *testing.T) {
	pchronicle := testpeer.Program(t, "pchronicle")
	var docs []trajectory.Document
	for _, folder := range []string{"claude", "codex", "chat", "evals/baseline/fix-memory-leak__2"} {
		docs = append(docs, runsOf(t, candidates(t, filepath.Join(examples, folder)))...)
	}
	dir := exportTo(t, "runs.json", format.Storyline, docs)
	testpeer.Run(t, dir, pchronicle, "import", "-f", "runs.json", "-t", "./store", "-o", "storyline")
	back := decode(t, "back.json", testpeer.Run(t, dir, pchronicle, "export", "-f", "store", "-t", "-", "-o", "storyline", "--max-output-bytes", "1GiB"))
	whole := func(doc trajectory.Document) string { return figures(doc) + transcript(doc) }
	if got, want := sorted(back.docs, whole), sorted(docs, whole); got != want {
		t.Error(firstDifference(got, want))
	}
}

func TestStorylineFromPChronicle(t *testing.T) {
	pchronicle := testpeer.Program(t, "pchronicle")
	for _, folder := range []string{"evals/baseline/fix-memory-leak__1/agent", "codex"} {
		path := candidates(t, filepath.Join(examples, folder))[0]
		absolute, err := filepath.Abs(filepath.Dir(path))
		if err != nil {
			t.Fatal(err)
		}
		text := testpeer.Run(t, t.TempDir(), pchronicle, "export", "-f", absolute, "-t", "-", "-o", "storyline")
		equal(t, totals(decode(t, "theirs.json", text))[1:], totals(decodeFile(t, path))[1:])
	}
}

func TestPChronicleReadsOurExports(t *testing.T) {
	pchronicle := testpeer.Program(t, "pchronicle")
	for _, name := range []string{format.ATIF, format.ACTF} {
		for _, path := range candidates(t, filepath.Join(examples, "claude"))[:2] {
			docs := decodeFile(t, path).docs
			text := testpeer.Run(t, exportTo(t, "run.json", name, docs), pchronicle, "export", "-f", "run.json", "-t", "-", "-o", "storyline")
			equal(t, len(decode(t, "theirs.json", text).docs[0].Calls), len(docs[0].Calls))
		}
	}
}
