package catalog

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/store"
)

const (
	pollInterval = 500 * time.Millisecond
	pageSize     = "256"
)

// record is an entry as a node holds it.
type record[T any] struct {
	Entry[T]
	stamp int64
	// version is the table version that set the entry. Only Refresh accesses it.
	version int64
	// decodeFailed marks a value that could not be decoded.
	decodeFailed bool
}

func (t *Table[T]) pollChanges(ctx context.Context) {
	for ticks := time.Tick(pollInterval); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
			_ = t.Refresh(ctx) // The store reports its own outages, and the next tick tries again.
		}
	}
}

// Refresh reads the latest changes from the store. Call it before reporting that a
// name does not exist, if another node may have just defined it.
func (t *Table[T]) Refresh(ctx context.Context) error {
	t.refreshMu.Lock()
	defer t.refreshMu.Unlock()

	consistent, err := t.applyChanges(ctx, func(string) {})
	if err != nil || consistent {
		return err
	}

	// Entries are replaced one by one, so that readers never see an empty table.
	present := make(map[string]bool, t.Len())
	t.version = "0"
	if _, err := t.applyChanges(ctx, func(name string) { present[name] = true }); err != nil {
		return err
	}
	for name := range t.records.Range {
		if name := name.(string); !present[name] {
			t.removeRecord(name)
		}
	}
	return nil
}

// applyChanges applies the changes since t.version, and reports false if the
// mirror's checksum then differs from the store's.
func (t *Table[T]) applyChanges(ctx context.Context, onSet func(name string)) (consistent bool, err error) {
	for {
		page, err := t.store.Run(ctx, store.Call{Script: readScript, Keys: t.keys, Args: []string{t.version, pageSize}})
		if err != nil {
			return false, err
		}
		version, sum, removed, changed := page.Items[0], page.Items[1], page.Items[2].Items, page.Items[3].Items
		for _, name := range removed {
			t.removeRecord(name.Text)
		}
		t.removeGroups(page.Items[4].Items)
		for i := 0; i < len(changed); i += 3 {
			entryVersion, _ := strconv.ParseInt(changed[i+1].Text, 10, 64)
			t.setRecord(changed[i].Text, entryVersion, changed[i+2].Text)
			onSet(changed[i].Text)
		}
		t.version = version.Text
		if sum.Kind == reply.KindNull {
			continue
		}
		if purgePending := page.Items[5].Int == 1; purgePending {
			// The store's checksum includes deleted entries until the purge ends.
			t.requestPurge()
			return true, nil
		}
		return sum.Text == strconv.FormatInt(t.sum, 10), nil
	}
}

func (t *Table[T]) findRecord(name string) *record[T] {
	found, _ := t.records.Load(name)
	r, _ := found.(*record[T])
	return r
}

func (t *Table[T]) setRecord(name string, version int64, stored string) {
	stamp, rest, _ := strings.Cut(stored, " ")
	expires, data, _ := strings.Cut(rest, " ")
	r := &record[T]{Name: name, version: version}
	r.stamp, _ = strconv.ParseInt(stamp, 10, 64)
	old := t.findRecord(name)
	if old != nil && old.stamp == r.stamp {
		old.version = version
		return
	}
	if millis, _ := strconv.ParseInt(expires, 10, 64); millis > 0 {
		r.Expires = time.UnixMilli(millis).UTC()
	}
	var err error
	if r.Value, err = t.options.Decode(name, []byte(data)); err != nil {
		r.decodeFailed = true
		t.options.Logger.Error("ignoring a stored definition that cannot be read", "table", t.name, "name", name, "error", err)
	}

	t.records.Store(name, r)
	t.sum += r.stamp
	if old != nil {
		t.sum -= old.stamp
	} else {
		t.adjustCount(+1)
	}
}

func (t *Table[T]) removeRecord(name string) {
	if old := t.findRecord(name); old != nil {
		t.records.Delete(name)
		t.sum -= old.stamp
		t.adjustCount(-1)
	}
}

func (t *Table[T]) adjustCount(by int64) {
	t.count.Add(by)
	t.sortedMu.Lock()
	t.sorted = nil
	t.sortedMu.Unlock()
}
