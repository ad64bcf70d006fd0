package server

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/internal/apierror"
	"github.com/tollboard/tollboard/server/metrics"
	"github.com/tollboard/tollboard/store"
	"github.com/tollboard/tollboard/store/valkey"
)

// countingStore counts the failed calls to a shared store.
type countingStore struct {
	*valkey.Store
	unavailableCount, fullCount atomic.Int64
}

func (s *Server) newCountingStore(shared *valkey.Store) *countingStore {
	c := &countingStore{Store: shared}
	s.metrics.RegisterCounters("store_errors_total", "Failed calls to the store.", []string{"cause"}, func(report metrics.Report) {
		report(float64(c.unavailableCount.Load()), "unavailable")
		report(float64(c.fullCount.Load()), "full")
	})
	return c
}

func (c *countingStore) countError(err error) error {
	switch {
	case errors.Is(err, store.ErrUnavailable):
		c.unavailableCount.Add(1)
	case errors.Is(err, apierror.Full):
		c.fullCount.Add(1)
	}
	return err
}

func (c *countingStore) Run(ctx context.Context, call store.Call) (reply.Value, error) {
	value, err := c.Store.Run(ctx, call)
	return value, c.countError(err)
}

func (c *countingStore) RunBatch(ctx context.Context, calls []store.Call) []store.Result {
	results := c.Store.RunBatch(ctx, calls)
	for _, result := range results {
		_ = c.countError(result.Err)
	}
	return results
}

func (c *countingStore) Do(ctx context.Context, batch store.Batch) ([]reply.Value, error) {
	values, err := c.Store.Do(ctx, batch)
	return values, c.countError(err)
}
