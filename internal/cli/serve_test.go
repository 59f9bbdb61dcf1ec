package cli

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"net/http/cookiejar"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// serving runs chronicle serve until the test ends, and returns what it printed first.
func serving(t *testing.T, args ...string) string {
	t.Helper()
	t.Setenv("CHRONICLE_CACHE_DIR", t.TempDir())
	t.Setenv("CHRONICLE_CONFIG", filepath.Join(t.TempDir(), "config.toml"))
	printed, stdout := io.Pipe()
	cmd := (&app{stdout: stdout, stderr: io.Discard}).serveCommand()
	cmd.SetArgs(args)
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan error, 1)
	go func() {
		err := cmd.ExecuteContext(ctx)
		_ = stdout.CloseWithError(err)
		done <- err
	}()
	t.Cleanup(func() {
		stop()
		if err := <-done; err != nil {
			t.Errorf("serve ended with %v", err)
		}
	})
	line, err := bufio.NewReader(printed).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(line)
}

// visit follows the printed URL as a browser does, and then gets path.
func visit(t *testing.T, printed, path string) string {
	t.Helper()
	jar, _ := cookiejar.New(nil)
	base, _, _ := strings.Cut(printed, "/?")
	var body []byte
	for _, url := range []string{printed, base + path} {
		reply, err := (&http.Client{Jar: jar}).Get(url)
		if err != nil {
			t.Fatal(err)
		}
		body, _ = io.ReadAll(reply.Body)
		if _ = reply.Body.Close(); reply.StatusCode != http.StatusOK {
			t.Fatalf("%s: %d %s", url, reply.StatusCode, body)
		}
	}
	return string(body)
}

func TestServePrintsALoopbackURLThatSignsIn(t *testing.T) {
	for _, token := range []string{"", "a&b=c;%"} {
		t.Setenv("CHRONICLE_TOKEN", token)
		printed := serving(t, t.TempDir())
		base, carried, _ := strings.Cut(printed, "/?token=")
		if !strings.HasPrefix(base, "http://127.0.0.1:") || token == "" && len(carried) < 26 || token != "" && carried != "a%26b%3Dc%3B%25" {
			t.Errorf("printed %s", printed)
		}
		if mounts := visit(t, printed, "/api/mounts"); !strings.Contains(mounts, `"name":"dataset"`) {
			t.Errorf("mounts = %s", mounts)
		}
	}
}

func TestServeNamesItsMounts(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, dir := range []string{"jobs", "day=1"} {
		if err := os.Mkdir(dir, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	tables := visit(t, serving(t, "jobs", "day=1", "mine=jobs"), "/api/query/tables")
	if !strings.HasPrefix(tables, `{"schemas":["jobs","day_1","mine"]`) {
		t.Errorf("tables = %.80s", tables)
	}
}
