package controller

// Leftovers counts the per-key state of a group's controllers and caches.
func (g *Group) Leftovers() (n int) {
	for _, h := range g.all() {
		pending := &h.reconciler.pending
		n += pending.doubts.Len() + len(pending.unfinished()) + h.router.queue.Len()
		for range h.reconciler.running.Range {
			n++
		}
	}
	for _, c := range g.caches.Caches() {
		n += c.Len() + c.Part("").Store.Pending()
	}
	return n
}
