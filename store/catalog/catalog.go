// Package catalog keeps definitions in a store and a copy of them in each
// node's memory, so that reading one costs no round trip.
//
// A [Table] named T is six keys, each starting with "tb:catalog:{T}:":
//
//	head       hash        version: a count of changes; sum: of all records' stamps; purge_*: the state of a purge
//	records    hash        name → "stamp expiry JSON", the expiry in Unix milliseconds or 0
//	changes    sorted set  name, by the version that last set it
//	removals   sorted set  name, by the version that removed it; only recent ones
//	deadlines  sorted set  name, by expiry
//	groups     sorted set  group, by the version that deleted it
//
// A node polls twice a second for the changes since its version. Each record carries a
// random stamp. If the sum of the node's stamps then differs from the head's sum, it
// has missed a removal or the store has lost writes, and it reads the whole table
// again.
//
// The part of a name before its first slash is its group. A record that is older
// than the deletion of its group counts as absent until a purge frees it. Every
// script visits a bounded number of entries, whatever the table's size.
package catalog

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"iter"
	"log/slog"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tollboard/tollboard/store"
)

var (
	//go:embed common.lua
	commonSource string
	//go:embed delete_group.lua
	deleteGroupSource string
	//go:embed purge.lua
	purgeSource string
	//go:embed write.lua
	writeSource string
	//go:embed read.lua
	readSource string

	putScript    = store.NewScript("catalog.put", "#!lua", commonSource, writeSource)
	deleteScript = store.NewScript("catalog.delete", "#!lua flags=allow-oom", commonSource, writeSource)
	readScript   = store.NewScript("catalog.read", "#!lua flags=no-writes", commonSource, readSource)

	deleteGroupScript = store.NewScript("catalog.delete_group", "#!lua flags=allow-oom", commonSource, deleteGroupSource)
	purgeScript       = store.NewScript("catalog.purge", "#!lua flags=allow-oom", commonSource, purgeSource)
)

// Options are the optional settings of a [Table].
type Options[T any] struct {
	// Decode turns an entry's JSON into its value, once for each change, and
	// may prepare it for use. The default is [json.Unmarshal].
	Decode func(name string, data []byte) (T, error)
	// Logger receives errors for entries that cannot be decoded, which count as absent.
	Logger *slog.Logger
}

// Entry is one definition. Its Value is shared, and must not be changed.
type Entry[T any] struct {
	Name  string
	Value T
	// Expires is zero for an entry without a TTL.
	Expires time.Time
}

// Table maps names to values of type T. A change is visible immediately on the node
// that made it, and within a second on the others. While the store is down, reads
// return the last known values. It is safe for concurrent use.
type Table[T any] struct {
	store   store.Store
	name    string
	keys    []string
	options Options[T]
	stop    context.CancelFunc
	polling sync.WaitGroup

	purgeRequests chan struct{}

	records sync.Map // name → *record[T]
	count   atomic.Int64

	refreshMu sync.Mutex
	version   string
	sum       int64

	sortedMu sync.Mutex
	sorted   []string // nil after a name is added or removed
}

// Open reads the named table from the store, and polls it until Close.
func Open[T any](ctx context.Context, s store.Store, name string, options Options[T]) (*Table[T], error) {
	options.Logger = cmp.Or(options.Logger, slog.Default())
	if options.Decode == nil {
		options.Decode = func(_ string, data []byte) (value T, err error) {
			err = json.Unmarshal(data, &value)
			return value, err
		}
	}
	t := &Table[T]{store: s, name: name, options: options, version: "0", purgeRequests: make(chan struct{}, 1)}
	for _, part := range []string{"head", "records", "changes", "removals", "deadlines", "groups"} {
		t.keys = append(t.keys, store.Key("catalog", name, part))
	}
	if err := t.Refresh(ctx); err != nil {
		return nil, fmt.Errorf("read %s: %w", name, err)
	}
	ctx, t.stop = context.WithCancel(context.WithoutCancel(ctx))
	t.polling.Go(func() { t.pollChanges(ctx) })
	t.polling.Go(func() { t.runPurges(ctx) })
	return t, nil
}

// Close stops polling the store.
func (t *Table[T]) Close() {
	t.stop()
	t.polling.Wait()
}

// Get returns the named value. It takes no lock.
func (t *Table[T]) Get(name string) (value T, ok bool) {
	if r := t.findLiveRecord(name); r != nil {
		return r.Value, true
	}
	return value, false
}

// Lookup is Get with the entry's expiry.
func (t *Table[T]) Lookup(name string) (Entry[T], bool) {
	if r := t.findLiveRecord(name); r != nil {
		return r.Entry, true
	}
	return Entry[T]{}, false
}

func (t *Table[T]) findLiveRecord(name string) *record[T] {
	if t.count.Load() == 0 {
		return nil
	}
	r := t.findRecord(name)
	if r == nil || r.decodeFailed || !r.Expires.IsZero() && !r.Expires.After(t.store.Now()) {
		return nil
	}
	return r
}

// Len counts the entries, with expired ones that no write has yet removed.
func (t *Table[T]) Len() int { return int(t.count.Load()) }

// List yields, in byte order, the entries whose names start with prefix and
// come after the given name. An empty after starts at the first.
func (t *Table[T]) List(prefix, after string) iter.Seq[Entry[T]] {
	return func(yield func(Entry[T]) bool) {
		names, from := t.getSortedNames(), prefix
		if after != "" {
			from = max(prefix, after+"\x00")
		}
		first, _ := slices.BinarySearch(names, from)
		for _, name := range names[first:] {
			if !strings.HasPrefix(name, prefix) {
				return
			}
			if entry, ok := t.Lookup(name); ok && !yield(entry) {
				return
			}
		}
	}
}

func (t *Table[T]) getSortedNames() []string {
	t.sortedMu.Lock()
	defer t.sortedMu.Unlock()
	if t.sorted == nil {
		for name := range t.records.Range {
			t.sorted = append(t.sorted, name.(string))
		}
		slices.Sort(t.sorted)
	}
	return t.sorted
}

// Put stores the value durably as JSON. With a ttl above zero, the entry
// expires after ttl.
func (t *Table[T]) Put(ctx context.Context, name string, value T, ttl time.Duration) error {
	// Stored entries follow the rules of encoding/json v1, which differ from v2 for
	// durations, omitempty, nil slices and invalid UTF-8.
	data, err := json.Marshal(value)
	if err != nil {
		return fmt.Errorf("encode %s %q: %w", t.name, name, err)
	}
	var millis int64
	if ttl > 0 {
		millis = max(1, ttl.Milliseconds())
	}
	stamp := 1 + rand.Int64N(math.MaxUint32)
	_, err = t.runWriteScript(ctx, putScript, name, strconv.FormatInt(stamp, 10), strconv.FormatInt(millis, 10), string(data))
	return err
}

// Delete removes the entry durably, and reports whether there was one.
func (t *Table[T]) Delete(ctx context.Context, name string) (existed bool, err error) {
	return t.runWriteScript(ctx, deleteScript, name)
}

func (t *Table[T]) runWriteScript(ctx context.Context, script *store.Script, args ...string) (existed bool, err error) {
	result, err := t.store.Run(ctx, store.Call{Script: script, Keys: t.keys, Args: args})
	if err != nil {
		return false, err
	}
	return result.Int == 1, t.Refresh(ctx)
}
