// Package authorize lets the API server decide who may get a path of ours. It fails closed.
package authorize

import (
	"context"
	"crypto/sha256"
	"net/http"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/utils/lru"

	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

const (
	// How long the server's answer stands for a caller that it allows, and for one that it refuses.
	allowedFor = time.Minute
	refusedFor = 10 * time.Second
	// remembered is the number of answers that are kept.
	remembered = 1024
	// concurrentReviews bounds the load that callers with made-up tokens can put on the server.
	concurrentReviews = 4
	reviewTimeout     = 10 * time.Second
)

type guard struct {
	client  *kube.Client
	log     logr.Logger
	next    http.Handler
	answers *lru.Cache
	slots   chan struct{}
}

// question holds no token, only its hash.
type question struct {
	token      [sha256.Size]byte
	verb, path string
}

// answer is an HTTP status.
type answer struct {
	code    int
	expires time.Time
}

// Handler passes on the requests whose bearer token belongs to a user that may use their path.
func Handler(client *kube.Client, log logr.Logger, next http.Handler) http.Handler {
	return &guard{client: client, log: log, next: next, answers: lru.New(remembered), slots: make(chan struct{}, concurrentReviews)}
}

func (g *guard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	code := g.decide(r)
	if code == http.StatusOK {
		g.next.ServeHTTP(w, r)
		return
	}
	if code == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	http.Error(w, http.StatusText(code), code)
}

func (g *guard) decide(r *http.Request) (code int) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	token = strings.TrimSpace(token)
	if !strings.EqualFold(scheme, "Bearer") || token == "" {
		return http.StatusUnauthorized
	}
	asked := question{token: sha256.Sum256([]byte(token)), verb: strings.ToLower(r.Method), path: r.URL.Path}
	if known, ok := g.answers.Get(asked); ok && time.Now().Before(known.(answer).expires) {
		return known.(answer).code
	}
	code, err := g.review(r.Context(), token, asked)
	if err != nil {
		if r.Context().Err() == nil {
			g.log.Error(err, "Refusing a request, because its caller cannot be checked", "path", asked.path)
		}
		return http.StatusServiceUnavailable
	}
	lifetime := refusedFor
	if code == http.StatusOK {
		lifetime = allowedFor
	}
	g.answers.Add(asked, answer{code: code, expires: time.Now().Add(lifetime)})
	return code
}

func (g *guard) review(ctx context.Context, token string, asked question) (code int, err error) {
	ctx, cancel := context.WithTimeout(ctx, reviewTimeout)
	defer cancel()
	select {
	case g.slots <- struct{}{}:
		defer func() { <-g.slots }()
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	user, authenticated, err := g.client.Authenticate(ctx, token)
	if err != nil || !authenticated {
		return http.StatusUnauthorized, err
	}
	allowed, err := g.client.Authorize(ctx, user, asked.verb, asked.path)
	if err != nil || !allowed {
		return http.StatusForbidden, err
	}
	return http.StatusOK, nil
}
