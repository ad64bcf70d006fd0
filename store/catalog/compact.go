package catalog

import (
	"context"

	"github.com/tollboard/tollboard/store"
)

// expiredPerWrite is the number of expired entries that write.lua removes.
const expiredPerWrite = 16

var clearRemovalsScript = store.NewScript("catalog.clear_removals", "#!lua flags=allow-oom", commonSource, "return redis.call('UNLINK', removals)")

// Compact removes the names of deleted and expired entries from the store. A node
// that has not yet seen those deletions then reads the whole table again.
func (t *Table[T]) Compact(ctx context.Context) error {
	expiredCount := 0
	for name := range t.records.Range {
		if t.findLiveRecord(name.(string)) == nil {
			expiredCount++
		}
	}
	for ; expiredCount > 0; expiredCount -= expiredPerWrite {
		if _, err := t.Delete(ctx, ""); err != nil {
			return err
		}
	}
	_, err := t.runWriteScript(ctx, clearRemovalsScript)
	return err
}
