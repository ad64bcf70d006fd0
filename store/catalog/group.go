package catalog

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/store"
)

// purgeStepInterval leaves the store to other calls between two purge steps.
const purgeStepInterval = 2 * time.Millisecond

// DeleteGroup durably removes every entry whose name has group before its first
// slash. It is one constant-time write: the entries are absent when it returns,
// and their storage is freed in the background by any node that has the table
// open. Entries that are written afterwards are not affected.
func (t *Table[T]) DeleteGroup(ctx context.Context, group string) error {
	_, err := t.runWriteScript(ctx, deleteGroupScript, group)
	return err
}

// removeGroups removes the mirrored entries that precede the deletion of their
// group. In deletions, group names alternate with deletion versions.
func (t *Table[T]) removeGroups(deletions []reply.Value) {
	if len(deletions) == 0 {
		return
	}
	deletionVersions := make(map[string]int64, len(deletions)/2)
	for i := 0; i < len(deletions); i += 2 {
		deletionVersions[deletions[i].Text], _ = strconv.ParseInt(deletions[i+1].Text, 10, 64)
	}
	for _, value := range t.records.Range {
		r := value.(*record[T])
		if group, _, hasGroup := strings.Cut(r.Name, "/"); hasGroup && r.version < deletionVersions[group] {
			t.removeRecord(r.Name)
		}
	}
}

// requestPurge wakes runPurges without blocking.
func (t *Table[T]) requestPurge() {
	select {
	case t.purgeRequests <- struct{}{}:
	default:
	}
}

// runPurges frees the entries of deleted groups until ctx ends. After an error,
// the next poll that finds the purge pending requests it again.
func (t *Table[T]) runPurges(ctx context.Context) {
	// A step that a crash loses is repeated, so none waits for durability.
	step := store.Call{Script: purgeScript, Keys: t.keys, Args: []string{pageSize}, NoSync: true}
	var nextStep <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-t.purgeRequests:
		case <-nextStep:
		}
		if pending, err := t.store.Run(ctx, step); err == nil && pending.Int == 1 {
			nextStep = time.After(purgeStepInterval)
		}
	}
}
