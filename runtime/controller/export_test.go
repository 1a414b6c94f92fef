package controller

// Leftovers counts the per-key state of a group's controllers and caches.
func (g *Group) Leftovers() (n int) {
	for _, h := range g.all() {
		h.debts.mu.Lock()
		n += len(h.debts.keys)
		h.debts.mu.Unlock()
		n += h.queue.Len()
		for range h.passes.Range {
			n++
		}
	}
	for _, c := range g.caches.Caches() {
		n += c.Len() + c.Pending()
	}
	return n
}
