package location_test

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"chronicle/internal/testserver"
	"chronicle/location"
)

// These tests meet mock servers. Wherever a secret could be, they put "hunter2".

const emptyS3Listing = `<ListBucketResult><Name>b</Name><IsTruncated>false</IsTruncated></ListBucketResult>`

func mock(t *testing.T, handler http.HandlerFunc) string {
	testserver.Isolate()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func setFile(t *testing.T, variable, text string) {
	path := filepath.Join(t.TempDir(), "file")
	wantError(t, os.WriteFile(path, []byte(text), 0o600), nil)
	t.Setenv(variable, path)
}

func wantListing(t *testing.T, uri string, opts location.Options, want error, words ...string) {
	t.Helper()
	_, err := list(t.Context(), must(location.Parse(uri, opts)), "", "")
	if wantError(t, err, want, words...); err != nil && strings.Contains(err.Error(), "hunter2") {
		t.Errorf("a secret is in %q", err)
	}
}

func TestNoCredentials(t *testing.T) {
	var signed atomic.Int32
	endpoint := mock(t, func(w http.ResponseWriter, r *http.Request) {
		signed.Add(int32(len(r.Header["Authorization"])))
		w.WriteHeader(http.StatusForbidden)
	})
	for _, name := range []string{"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AZURE_STORAGE_KEY", "AZURE_STORAGE_ACCOUNT"} {
		t.Setenv(name, "")
	}
	secure := location.Options{Endpoint: strings.Replace(endpoint, "http", "https", 1)}
	wantListing(t, "s3://b", secure, location.ErrDenied, "no AWS credentials", "--anonymous")
	wantListing(t, "gs://b", secure, location.ErrDenied, "gcloud auth", "--anonymous")
	wantListing(t, "az://b", secure, location.ErrDenied, "az login", "--anonymous")
	wantListing(t, "az://b", location.Options{}, location.ErrInvalid, "AZURE_STORAGE_ACCOUNT")
	wantListing(t, "s3://b", location.Options{Endpoint: endpoint, Profile: "none"}, location.ErrInvalid, `no AWS profile "none"`)
	for _, kind := range testserver.Kinds {
		wantListing(t, string(kind)+"://b", location.Options{Endpoint: endpoint, Anonymous: true}, location.ErrDenied, "was anonymous")
	}
	if signed.Load() != 0 {
		t.Error("an anonymous request was signed")
	}
}

func TestProfilesKeepTheirOwnKeysAndEndpoints(t *testing.T) {
	var config strings.Builder
	for _, name := range []string{"one", "two"} {
		endpoint := mock(t, func(w http.ResponseWriter, r *http.Request) {
			if !strings.Contains(r.Header.Get("Authorization"), "Credential="+name+"/") {
				w.WriteHeader(http.StatusForbidden)
			}
			_, _ = io.WriteString(w, emptyS3Listing)
		})
		fmt.Fprintf(&config, "[profile %s]\nendpoint_url = %s\naws_access_key_id = %[1]s\naws_secret_access_key = hunter2\n", name, endpoint)
	}
	setFile(t, "AWS_CONFIG_FILE", config.String())
	for _, name := range []string{"one", "two"} {
		l := must(location.Parse("s3://b", location.Options{Profile: name}))
		if !strings.HasPrefix(l.Endpoint(), "http://127.0.0.1:") || strings.Contains(l.Fingerprint(), "hunter2") {
			t.Fatalf("the fingerprint is %q", l.Fingerprint())
		}
		wantListing(t, "s3://b", location.Options{Profile: name}, nil)
	}
}

func TestCredentialHelpersAreNotQuoted(t *testing.T) {
	endpoint := mock(t, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"error":"hunter2"}`, http.StatusBadRequest)
	})
	setFile(t, "GOOGLE_APPLICATION_CREDENTIALS", string(testserver.GoogleAccount(endpoint)))
	wantListing(t, "gs://b", location.Options{Endpoint: strings.Replace(endpoint, "http", "https", 1)}, location.ErrDenied, "no token")
	if runtime.GOOS != "windows" {
		setFile(t, "AWS_CONFIG_FILE", "[profile p]\ncredential_process = echo hunter2\n")
		wantListing(t, "s3://b", location.Options{Endpoint: endpoint, Profile: "p"}, location.ErrDenied, "credential_process")
	}
}

func TestWrongRegion(t *testing.T) {
	var requests atomic.Int32
	endpoint := mock(t, func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1); !strings.Contains(r.Header.Get("Authorization"), "/eu-west-3/") {
			w.Header().Set("X-Amz-Bucket-Region", "eu-west-3")
			w.WriteHeader(http.StatusMovedPermanently)
			return
		}
		_, _ = io.WriteString(w, emptyS3Listing)
	})
	for range 2 {
		wantListing(t, "s3://b", location.Options{Endpoint: endpoint}, nil)
	}
	if requests.Load() != 3 {
		t.Errorf("two listings took %d requests", requests.Load())
	}
	wantListing(t, "s3://b", location.Options{Endpoint: endpoint, Region: "us-west-1"}, location.ErrInvalid, "--region eu-west-3")
}

func TestAzureSignatureStaysWithItsAccount(t *testing.T) {
	endpoint := mock(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("sig") != "hunter2" || !strings.HasPrefix(r.URL.Path, "/mine/") {
			t.Errorf("got %s", r.URL)
		}
		w.Header().Set("X-Ms-Error-Code", "AuthorizationPermissionMismatch")
		http.Error(w, r.URL.String(), http.StatusForbidden)
	})
	t.Setenv("AZURE_STORAGE_CONNECTION_STRING", "BlobEndpoint="+endpoint+"/mine;SharedAccessSignature=sv=1&sig=hunter2")
	wantListing(t, "az://c", location.Options{}, location.ErrDenied, "AuthorizationPermissionMismatch", "Storage Blob Data Reader")
	wantListing(t, "az://c", location.Options{Endpoint: endpoint + "/theirs"}, location.ErrDenied, "no Azure credentials")
}

func TestWrongEndpoint(t *testing.T) {
	page := func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "<html><body>Sign in</body></html>")
	}
	console := mock(t, page)
	untrusted := httptest.NewUnstartedServer(http.HandlerFunc(page))
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	closed := httptest.NewServer(nil)
	closed.Close()

	t.Setenv("AZURE_STORAGE_KEY", "")
	t.Setenv("AZURE_STORAGE_SAS_TOKEN", "sig=hunter2")
	for _, kind := range testserver.Kinds {
		uri, anonymous := string(kind)+"://b", kind == testserver.GCS
		for _, c := range []struct {
			endpoint string
			want     error
			words    string
		}{
			{closed.URL, location.ErrUnavailable, "cannot reach " + closed.URL},
			{console, location.ErrInvalid, "endpoint"},
			{strings.Replace(console, "http", "https", 1), location.ErrInvalid, "try http://"},
			{untrusted.URL, location.ErrInvalid, "certificate"},
		} {
			wantListing(t, uri, location.Options{Endpoint: c.endpoint, Anonymous: anonymous}, c.want, c.words)
		}
	}
}

func TestBackgroundFailureSparesTheForeground(t *testing.T) {
	var requests atomic.Int32
	endpoint := mock(t, func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) == 1 {
			w.Header().Set("Retry-After", "3600")
			w.WriteHeader(http.StatusTooManyRequests)
		}
		_, _ = io.WriteString(w, emptyS3Listing)
	})
	for _, uri := range []string{"s3://b/one", "s3://b/two"} { // the second meets the cooldown
		_, err := list(location.Background(t.Context()), must(location.Parse(uri, location.Options{Endpoint: endpoint})), "", "")
		if !errors.Is(err, location.ErrUnavailable) || !strings.Contains(err.Error(), "wait 1h") || requests.Load() != 1 {
			t.Errorf("%v, after %d requests", err, requests.Load())
		}
	}
	wantListing(t, "s3://b/one", location.Options{Endpoint: endpoint}, nil)
}
