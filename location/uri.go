package location

import (
	"fmt"
	"net/url"
	"strings"
	"unicode/utf8"

	"chronicle/location/internal/driver"
)

// backendPackages names the package that serves each scheme.
var backendPackages = map[string]string{"s3": "s3", "gs": "gcs", "az": "azure"}

// parseRemote reads what follows "scheme://". A malformed URI may hold a
// password or a signature, so its errors do not quote it.
func parseRemote(scheme, rest string, opts Options) (*Location, error) {
	backend, linked := driver.Backends[scheme]
	if pkg, known := backendPackages[scheme]; !known {
		return nil, fmt.Errorf("%w: unknown scheme %q; use a path, file://, s3://, gs:// or az://, with --endpoint for a server's own URL",
			ErrInvalid, driver.Word(scheme))
	} else if !linked {
		return nil, fmt.Errorf(`%w: %s:// needs the program to import _ "chronicle/location/%s"`, ErrInvalid, scheme, pkg)
	}
	if _, query, _ := strings.Cut(rest, "?"); strings.Contains(query, "=") {
		return nil, fmt.Errorf("%w: a %s:// URI takes no query string; use --endpoint and --region, and the environment for credentials",
			ErrInvalid, scheme)
	}
	bucket, key, _ := strings.Cut(rest, "/")
	for label := range strings.SplitSeq(bucket, ".") {
		if driver.Word(strings.TrimPrefix(label, "$")) == "" { // Azure has $root and $web
			return nil, fmt.Errorf("%w: expected %s://BUCKET[/PREFIX], with no user, password or port", ErrInvalid, scheme)
		}
	}
	key, err := CleanPrefix(key)
	if err != nil {
		return nil, err
	}
	if !utf8.ValidString(key) {
		return nil, fmt.Errorf("%w: %q is not UTF-8, as object keys are", ErrInvalid, key)
	}
	if driver.Word(opts.Region) != opts.Region {
		return nil, fmt.Errorf("%w: a region is a name such as eu-west-1", ErrInvalid)
	}
	if opts.Anonymous && opts.Profile != "" {
		return nil, fmt.Errorf("%w: --anonymous and --profile exclude each other", ErrInvalid)
	}
	cfg := backend.Complete(driver.Config{
		Bucket: bucket, Endpoint: opts.Endpoint, Region: opts.Region, Profile: opts.Profile, Anonymous: opts.Anonymous,
	})
	if cfg.Endpoint, err = cleanEndpoint(cfg.Endpoint); err != nil {
		return nil, err
	}
	b := remoteFor(scheme+"://"+bucket, backend, cfg)
	loc := &Location{Bucket: b, Key: key, base: b.base, endpoint: cfg.Endpoint}
	if cfg.Anonymous {
		loc.identity = "anonymous"
	} else if cfg.Profile != "" {
		loc.identity = fmt.Sprintf("profile %q", cfg.Profile)
	}
	return loc, nil
}

func cleanEndpoint(endpoint string) (string, error) {
	if endpoint == "" {
		return "", nil
	}
	u, err := url.Parse(endpoint)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || strings.ContainsAny(endpoint, "@?#") {
		return "", fmt.Errorf("%w: an endpoint is http://HOST[:PORT] or https://HOST[:PORT], with no password or query string", ErrInvalid)
	}
	return u.Scheme + "://" + strings.ToLower(u.Host) + strings.TrimRight(u.EscapedPath(), "/"), nil
}
