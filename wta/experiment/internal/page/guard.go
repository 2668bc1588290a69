package page

import (
	"crypto/subtle"
	"net/http"
	"net/url"
	"strings"
)

const policy = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

// guarded lets through only what the page itself asks for, and strips the token from its path.
func guarded(token string, next http.Handler) http.Handler {
	next = http.StripPrefix("/"+token, next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range map[string]string{
			"Content-Security-Policy":      policy,
			"Cross-Origin-Resource-Policy": "same-origin",
			"Referrer-Policy":              "same-origin",
			"X-Content-Type-Options":       "nosniff",
			"Cache-Control":                "no-store",
		} {
			w.Header().Set(name, value)
		}
		given, _, inside := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
		// Any port will do, so that ssh can forward it. Any other name could be made to lead here.
		host, origin := (&url.URL{Host: r.Host}).Hostname(), r.Header.Get("Origin")
		switch {
		case host != "127.0.0.1" && host != "localhost" || origin != "" && origin != "http://"+r.Host:
			http.Error(w, "This page answers only to itself, on this machine.", http.StatusForbidden)
		case subtle.ConstantTimeCompare([]byte(given), []byte(token)) != 1:
			http.Error(w, "Open the whole address that wtaonnx printed. It changes with each start.",
				http.StatusForbidden)
		case !inside:
			http.Redirect(w, r, "/"+token+"/", http.StatusFound)
		default:
			next.ServeHTTP(w, r)
		}
	})
}
