package warehouse

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"net/http"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strings"

	"chronicle/internal/fault"
)

const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; img-src 'self'; " +
	"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

// guard refuses requests that another site made a browser send.
func (s *Server) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", contentSecurityPolicy)
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Referrer-Policy", "no-referrer")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Cross-Origin-Opener-Policy", "same-origin")
		h.Set("Cache-Control", "no-store")
		switch {
		case !s.knowsHost(r.Host):
			s.fail(w, r, refusal(http.StatusForbidden, "forbidden", "this server does not answer to the host %q; add it with --allow-host", r.Host))
		case !s.allowsOrigin(r):
			s.fail(w, r, errCrossOrigin)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

var errCrossOrigin = refusal(http.StatusForbidden, "forbidden", "requests from other origins are refused")

// knowsHost stops DNS rebinding, in which a hostile name is pointed at this
// server. It ignores the port, which a tunnel may change.
func (s *Server) knowsHost(hostport string) bool {
	host := hostname(hostport)
	if ip, err := netip.ParseAddr(host); err == nil && (ip.IsLoopback() || s.opts.BeyondLoopback) {
		return true
	}
	return strings.EqualFold(host, "localhost") ||
		slices.ContainsFunc(s.opts.Hosts, func(name string) bool { return strings.EqualFold(hostname(name), host) })
}

// hostname drops the port, if there is one.
func hostname(hostport string) string {
	if _, err := netip.ParseAddr(hostport); err == nil {
		return hostport // the end of an IPv6 address with no brackets is no port
	}
	return (&url.URL{Host: hostport}).Hostname()
}

// allowsOrigin compares ports too: SameSite does not keep a cookie from a page
// on another port of the same host.
func (s *Server) allowsOrigin(r *http.Request) bool {
	origin := r.Header.Get("Origin")
	if origin == "" {
		return true
	}
	u, err := url.Parse(origin)
	return err == nil && u.Host != "" && strings.EqualFold(u.Host, r.Host)
}

// authenticated lets through the holders of the token or of its cookie.
func (s *Server) authenticated(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, queryErr := url.ParseQuery(r.URL.RawQuery)
		switch site := r.Header.Get("Sec-Fetch-Site"); {
		case site == "cross-site" || site == "same-site": // images and links send no Origin
			s.fail(w, r, errCrossOrigin)
		case !s.hasToken(r):
			s.failUnauthorized(w, r)
		case queryErr != nil: // net/http would drop the parameter, and so widen a scope or a filter
			s.fail(w, r, fault.Invalid.Errorf("the URL's parameters must be percent-encoded: %v", queryErr))
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func (s *Server) failUnauthorized(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("WWW-Authenticate", "Bearer")
	s.fail(w, r, refusal(http.StatusUnauthorized, "unauthorized",
		"open the URL that chronicle serve printed, or send its token as Authorization: Bearer"))
}

func (s *Server) hasToken(r *http.Request) bool {
	if scheme, token, ok := strings.Cut(r.Header.Get("Authorization"), " "); ok && strings.EqualFold(scheme, "Bearer") {
		return sameSecret(strings.TrimSpace(token), s.opts.Token)
	}
	want := s.cookie(r)
	return slices.ContainsFunc(r.CookiesNamed(want.Name), func(c *http.Cookie) bool { return sameSecret(c.Value, want.Value) })
}

func sameSecret(a, b string) bool {
	x, y := sha256.Sum256([]byte(a)), sha256.Sum256([]byte(b))
	return subtle.ConstantTimeCompare(x[:], y[:]) == 1
}

// cookie is named after the port, since browsers give one host's cookies to all
// its ports. It holds a hash, so that the token itself stays out of them.
func (s *Server) cookie(r *http.Request) *http.Cookie {
	sum := sha256.Sum256([]byte("chronicle cookie\x00" + s.opts.Token))
	return &http.Cookie{
		Name:  "chronicle_" + (&url.URL{Host: r.Host}).Port(),
		Value: hex.EncodeToString(sum[:]),
		Path:  "/", HttpOnly: true, SameSite: http.SameSiteStrictMode, Secure: r.TLS != nil,
	}
}

// signIn swaps the token in a page's URL for the cookie, and takes the token
// out of the address bar.
func (s *Server) signIn(w http.ResponseWriter, r *http.Request) {
	params := r.URL.Query()
	if !sameSecret(params.Get("token"), s.opts.Token) {
		s.failUnauthorized(w, r)
		return
	}
	http.SetCookie(w, s.cookie(r))
	params.Del("token")
	target := url.URL{Path: path.Clean("/" + r.URL.Path), RawQuery: params.Encode()}
	http.Redirect(w, r, target.String(), http.StatusSeeOther)
}
