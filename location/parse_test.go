package location_test

import (
	"strings"
	"testing"

	"chronicle/internal/testserver"
	"chronicle/location"
)

func TestParseURIs(t *testing.T) {
	testserver.Isolate()
	for typed, want := range map[string]string{
		"s3://b":             "s3://b",
		"S3://b.c/":          "s3://b.c",
		"gs://b//x/./y/":     "gs://b/x/y",
		"az://$web/50% #?+é": "az://$web/50% #?+é",
	} {
		if got := must(location.Parse(typed, location.Options{})).URI(); got != want {
			t.Errorf("%s is %s", typed, got)
		}
	}
}

func TestParseRefusesWithoutQuotingSecrets(t *testing.T) {
	testserver.Isolate()
	for _, c := range []struct {
		dataset string
		opts    location.Options
	}{
		{dataset: ""}, {dataset: "a\x00b"}, {dataset: "s3://"}, {dataset: "s3:///x"}, {dataset: "s3://b/x/../y"}, {dataset: "s3://b/\xff"},
		{dataset: "file://host/x"}, {dataset: "file:///50%"},
		{dataset: "s3://id:SECRET@b/x"}, {dataset: "s3://id:SECRET/more@b/x"}, {dataset: "az://c/x?sv=1&sig=SECRET"},
		{dataset: "https://127.0.0.1/x?X-Amz-Signature=SECRET"},
		{"s3://b", location.Options{Endpoint: "http://id:SECRET@127.0.0.1"}},
		{"az://c", location.Options{Endpoint: "http://127.0.0.1/?sig=SECRET"}},
		{"s3://b", location.Options{Endpoint: "localhost:9000"}},
		{"s3://b", location.Options{Region: "a.b/c"}},
		{"s3://b", location.Options{Profile: "p", Anonymous: true}},
	} {
		_, err := location.Parse(c.dataset, c.opts)
		if wantError(t, err, location.ErrInvalid); strings.Contains(err.Error(), "SECRET") {
			t.Error(err)
		}
	}
}

func TestFingerprintsDiffer(t *testing.T) {
	testserver.Isolate()
	seen := map[string]bool{}
	for _, uri := range []string{"s3://b/x", "s3://b/y", "s3://c/x"} {
		for _, opts := range []location.Options{{}, {Endpoint: "http://127.0.0.1:1"}, {Endpoint: "http://127.0.0.1:2"}, {Profile: "p"}, {Anonymous: true}} {
			seen[must(location.Parse(uri, opts)).Fingerprint()] = true
		}
	}
	if len(seen) != 15 {
		t.Errorf("%d fingerprints for 15 locations", len(seen))
	}
}

func TestCleanPrefix(t *testing.T) {
	for typed, want := range map[string]string{"": "", ".": "", "/": "", "/a//b/./": "a/b", "..a/b..": "..a/b.."} {
		if got := must(location.CleanPrefix(typed)); got != want {
			t.Errorf("%q is %q", typed, got)
		}
	}
	for _, typed := range []string{"..", "a/../b", "a/..", "a\x00"} {
		_, err := location.CleanPrefix(typed)
		wantError(t, err, location.ErrInvalid)
	}
}
