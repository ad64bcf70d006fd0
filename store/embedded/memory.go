package embedded

import (
	"context"
	"log/slog"
	"time"
)

// IsMemoryFull reports whether writes that add data are rejected at the memory cap.
func (s *Store) IsMemoryFull() bool { return s.engine.Keyspace().IsMemoryFull() }

// logMemoryState logs each time that the data reaches or leaves the memory cap,
// until ctx ends.
func (s *Store) logMemoryState(ctx context.Context, logger *slog.Logger) {
	wasFull := false
	for ticks := time.Tick(250 * time.Millisecond); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		isFull := s.IsMemoryFull()
		if isFull && !wasFull {
			logger.Error("memory is full: writes that add data are rejected", "max_memory", s.engine.Keyspace().MaxMemory())
		} else if wasFull && !isFull {
			logger.Info("memory is below --max-memory again")
		}
		wasFull = isFull
	}
}
