package leaderboard

import (
	"context"
	"errors"
	"slices"

	"github.com/tollboard/tollboard/store"
)

// chunkSize bounds the periods or boards that one store call handles.
const chunkSize = 64

// maxPipelineUpdates bounds the entries that one pipeline writes. Requests share
// a connection to Valkey, so those for other keys wait behind a whole pipeline.
const maxPipelineUpdates = 100

// interleavingStore is a store that runs other requests between the calls of a batch.
// Splitting its batches would only add fsyncs.
type interleavingStore interface{ InterleavesBatchCalls() bool }

// runBatch is [store.Store.RunBatch] in pipelines of at most maxPipelineUpdates
// entries, given the number that each call writes.
func (s *Service) runBatch(ctx context.Context, calls []store.Call, updatesPerCall int) []store.Result {
	if st, ok := s.store.(interleavingStore); ok && st.InterleavesBatchCalls() {
		return s.store.RunBatch(ctx, calls)
	}
	results := make([]store.Result, 0, len(calls))
	for pipeline := range slices.Chunk(calls, max(1, maxPipelineUpdates/updatesPerCall)) {
		results = append(results, s.store.RunBatch(ctx, pipeline)...)
		if last := results[len(results)-1]; errors.Is(last.Err, store.ErrUnavailable) {
			// Each further pipeline could wait for a timeout of its own.
			return append(results, slices.Repeat([]store.Result{last}, len(calls)-len(results))...)
		}
	}
	return results
}
