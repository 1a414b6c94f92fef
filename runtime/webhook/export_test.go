package webhook

import "github.com/ctrlgen/ctrlgen/runtime/internal/certs"

// SetTiming makes a certificate age within a test.
func (s *Server) SetTiming(timing certs.Timing) { s.inner.timing = timing }
