package cli

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var updateRecipes = flag.Bool("update-recipes", false, "write what the commands print into docs/recipes.md")

// TestRecipes runs each console block of docs/recipes.md in a shell, beside a
// copy of the examples, and holds it to the output that the page shows.
func TestRecipes(t *testing.T) {
	const page = "../../docs/recipes.md"
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	shell, err := exec.LookPath("sh")
	if err != nil {
		t.Skip("there is no sh")
	}
	dir := t.TempDir()
	if err := os.CopyFS(filepath.Join(dir, "examples"), os.DirFS("../../examples")); err != nil {
		t.Fatal(err)
	}
	env := append(os.Environ(), "TZ=UTC", "COLUMNS=110", "GORACE=atexit_sleep_ms=0",
		"CHRONICLE_CACHE_DIR="+filepath.Join(dir, ".cache"), "CHRONICLE_CONFIG="+filepath.Join(dir, ".config.toml"))

	// A command goes on for as long as a double quote is open.
	command := regexp.MustCompile(`(?m)^\$ (chronicle (\w+)(?:[^"\n]|"[^"]*")*)\n`)
	ran := 0
	updated := regexp.MustCompile("(?s)```console\n.*?```").ReplaceAllStringFunc(string(text), func(want string) string {
		got := "```console\n"
		for _, found := range command.FindAllStringSubmatch(want, -1) {
			// What these write is checked by the next command.
			line, writes := found[1], found[2] == "export" || found[2] == "sync"
			if !writes {
				line += " --format table" // as on a terminal
			}
			cmd := exec.CommandContext(t.Context(), shell, "-c", line)
			cmd.Dir, cmd.Env = dir, env
			out, err := cmd.CombinedOutput()
			if ran++; err != nil {
				t.Errorf("%s: %v\n%s", found[1], err, out)
			}
			if got += found[0]; !writes {
				got += string(out)
			}
		}
		if got += "```"; got != want && !*updateRecipes {
			t.Errorf("the page shows\n%s\nand the commands print\n%s\n-update-recipes rewrites the page", want, got)
		}
		return got
	})
	if want := strings.Count(string(text), "\n$ "); ran != want || ran == 0 {
		t.Errorf("ran %d of the page's %d commands", ran, want)
	}
	if *updateRecipes {
		if err := os.WriteFile(page, []byte(updated), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}
