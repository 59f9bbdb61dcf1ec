// Package gcs lets package location open gs:// URIs. Import it for that effect.
//
// It calls Google's JSON API client directly. The wrapper around that client,
// cloud.google.com/go/storage, links gRPC and xDS into every start-up, and
// resumes reads behind the back of admission control.
package gcs

import (
	"context"
	"log/slog"
	"net/http"
	"os"
	"strings"

	"cloud.google.com/go/auth"
	"cloud.google.com/go/auth/credentials"
	"google.golang.org/api/option"
	"google.golang.org/api/storage/v1"

	"chronicle/location/internal/driver"
)

func init() { driver.Backends["gs"] = driver.Backend{Complete: complete, Connect: connect} }

func complete(cfg driver.Config) driver.Config {
	cfg.Region, cfg.Profile = "", ""
	if host := os.Getenv("STORAGE_EMULATOR_HOST"); cfg.Endpoint == "" && host != "" {
		cfg.Endpoint, cfg.Anonymous = host, true
		if !strings.Contains(host, "://") {
			cfg.Endpoint = "http://" + host
		}
	}
	cfg.Endpoint = strings.TrimSuffix(strings.TrimRight(cfg.Endpoint, "/"), "/storage/v1")
	// A bearer token opens the whole account, so it never travels in the clear.
	if strings.HasPrefix(strings.ToLower(cfg.Endpoint), "http:") {
		cfg.Anonymous = true
	}
	return cfg
}

func connect(ctx context.Context, cfg driver.Config) (driver.Driver, error) {
	quiet := slog.New(slog.DiscardHandler) // the SDK's debug log holds tokens
	client := driver.NewClient(new(http.Transport))
	client.Transport = asStored{client.Transport}
	if !cfg.Anonymous {
		creds, err := credentials.DetectDefault(&credentials.DetectOptions{Scopes: []string{storage.DevstorageReadWriteScope}, Logger: quiet})
		if err != nil {
			return nil, driver.Denied.Errorf("no usable Google credentials found; run `gcloud auth application-default login`, " +
				"point GOOGLE_APPLICATION_CREDENTIALS at a key file, or use --anonymous for a public bucket")
		}
		signer := &signer{next: client.Transport, creds: creds}
		if _, err := signer.token(ctx); err != nil {
			return nil, err
		}
		signer.project, _ = creds.QuotaProjectID(ctx) // optional
		client.Transport = signer
	}
	opts := []option.ClientOption{option.WithHTTPClient(client), option.WithLogger(quiet)}
	if cfg.Endpoint != "" {
		opts = append(opts, option.WithEndpoint(cfg.Endpoint+"/storage/v1/"))
	}
	service, err := storage.NewService(context.WithoutCancel(ctx), opts...)
	if err != nil {
		return nil, driver.Misconfigured.Errorf("the Google client cannot start; check the endpoint and the GOOGLE_* variables")
	}
	return &bucket{cfg: cfg, objects: service.Objects}, nil
}

// asStored keeps the service from inflating an object stored with
// Content-Encoding: gzip, which would void its size and any range. The SDK
// refuses this header on a call.
type asStored struct{ next http.RoundTripper }

func (a asStored) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.Query().Get("alt") == "media" {
		req = req.Clone(req.Context())
		req.Header.Set("Accept-Encoding", "gzip")
	}
	return a.next.RoundTrip(req)
}

// signer adds the SDK's cached token to each request. The SDK's own transport
// would pass on the token server's reply in its errors.
type signer struct {
	next    http.RoundTripper
	creds   *auth.Credentials
	project string
}

func (s *signer) token(ctx context.Context) (string, error) {
	token, err := s.creds.Token(ctx)
	if err != nil {
		return "", driver.Denied.Errorf("Google gave no token for the credentials found; check the network, " +
			"run `gcloud auth application-default login` again, or check the key in GOOGLE_APPLICATION_CREDENTIALS")
	}
	return token.Value, nil
}

func (s *signer) RoundTrip(req *http.Request) (*http.Response, error) {
	token, err := s.token(req.Context())
	if err != nil {
		if req.Body != nil {
			_ = req.Body.Close()
		}
		return nil, err
	}
	req = req.Clone(req.Context())
	req.Header.Set("Authorization", "Bearer "+token)
	if s.project != "" {
		req.Header.Set("X-Goog-User-Project", s.project)
	}
	return s.next.RoundTrip(req)
}
