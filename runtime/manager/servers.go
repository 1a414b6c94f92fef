package manager

import (
	"context"
	"slices"
)

// A server answers calls from outside the process, on every replica. It returns once it accepts calls, and then serves
// until stop is called. ctx bounds only the start, which must not wait for a cache.
type server func(ctx context.Context) (stop func(), err error)

// startServers starts all the servers in order, or none. stopAll stops them in reverse.
func (m *Manager) startServers(ctx context.Context) (stopAll func(), err error) {
	var stops []func()
	stopAll = func() {
		for _, stop := range slices.Backward(stops) {
			stop()
		}
	}
	for _, start := range m.servers {
		stop, err := start(ctx)
		if err != nil {
			stopAll()
			return nil, err
		}
		stops = append(stops, stop)
	}
	return stopAll, nil
}
