package valkey

import (
	"context"

	"github.com/tollboard/tollboard/store"
)

// HasCapacity implements [store.Store]. The server enforces its own maxmemory,
// and Run then returns [store.ErrMemoryFull].
func (s *Store) HasCapacity(string) bool { return true }

// ScanUsage implements [store.Store].
func (s *Store) ScanUsage(ctx context.Context, visit func(keys []string) error) error {
	for cursor := "0"; ; {
		command := []string{"SCAN", cursor, "MATCH", store.Prefix + store.Usage + ":*", "COUNT", "1000"}
		replies, err := s.Do(ctx, store.Batch{Commands: [][]string{command}})
		if err != nil {
			return err
		}
		if err := replies[0].Err(); err != nil {
			return err
		}
		var keys []string
		for _, key := range replies[0].Items[1].Items {
			keys = append(keys, key.Text)
		}
		if err := visit(keys); err != nil {
			return err
		}
		if cursor = replies[0].Items[0].Text; cursor == "0" {
			return nil
		}
	}
}
