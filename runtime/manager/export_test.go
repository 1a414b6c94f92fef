package manager

import "context"

// AddServer lets the tests put a server of their own in the first phase.
func (m *Manager) AddServer(start func(context.Context) (stop func(), err error)) {
	m.servers = append(m.servers, start)
}
