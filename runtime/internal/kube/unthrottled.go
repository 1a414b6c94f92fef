package kube

import "k8s.io/client-go/rest"

// NewUnthrottledClient returns a client that is exempt from config's rate limit and timeout. It is for the few requests
// that a busy process must not hold up, whose callers set deadlines of their own.
func NewUnthrottledClient(config *rest.Config) (*Client, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.RateLimiter, config.Timeout = -1, nil, 0
	return NewClient(config)
}
