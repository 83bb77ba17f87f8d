package batch

// Queued is how many orders wait for a batch.
func (s *Seller) Queued() int {
	s.batcher.mu.Lock()
	defer s.batcher.mu.Unlock()
	return len(s.batcher.waiting)
}
