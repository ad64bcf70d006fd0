// Package keyspace stores the engine's keys, and is the only way to modify them.
//
// A [Keyspace] is divided into partitions, each with one lock. The sixteen user
// databases are one partition, as in Redis. Service keys are distributed over many by
// a [ServiceKeyMapper], so that service transactions use every core and no user
// command can block, read or delete them.
//
// All access happens in a [Tx]. Each mutation primitive records the effect, for the
// [Log]; the inverse, inside [Tx.RunUndoable]; and the change in memory usage.
package keyspace

import (
	"hash/maphash"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tollboard/tollboard/engine/internal/hash"
	"github.com/tollboard/tollboard/engine/internal/list"
	"github.com/tollboard/tollboard/engine/internal/set"
	"github.com/tollboard/tollboard/engine/internal/zset"
	"github.com/tollboard/tollboard/internal/hashtag"
)

// Databases is the number of users' databases.
const Databases = 16

// Area is a part of the keyspace whose memory is counted separately.
type Area uint8

// The areas.
const (
	UserArea   Area = iota // the sixteen databases
	RecordArea             // service keys that are rejected at the memory limit
	UsageArea              // limiter state
	areaCount
)

const (
	// partitionsPerArea is the number of partitions in each of the service's areas.
	partitionsPerArea = 64
	// serviceDB numbers the service's keys in the log, after the users' databases.
	serviceDB = Databases
)

// Log receives one record for each transaction that changed something.
type Log interface {
	// Append copies record and returns its position, which only grows. It is
	// called under the transaction's locks, so it must not wait for the disk.
	Append(record []byte) uint64
	// Wait blocks until all records up to position are durable.
	Wait(position uint64) error
	// Full reports whether the log has run out of disk space.
	Full() bool
}

// EncodingLimits are the sizes above which values convert from their compact
// encodings.
type EncodingLimits struct {
	Hash      hash.Limits
	Set       set.Limits
	SortedSet zset.Limits
	List      list.Limits
}

var defaultLimits = EncodingLimits{
	Hash:      hash.Limits{Entries: 512, Value: 64},
	Set:       set.Limits{IntsetEntries: 512, Entries: 128, Value: 64},
	SortedSet: zset.Limits{Entries: 128, Value: 64},
	List:      list.Limits{Fill: -2},
}

// Keyspace is every key of an engine. It is safe for concurrent use.
type Keyspace struct {
	now  func() time.Time
	log  Log
	seed maphash.Seed

	mapServiceKey ServiceKeyMapper
	// partitions are locked in this order: UserArea, RecordArea, UsageArea.
	partitions [1 + 2*partitionsPerArea]partition
	// The user lock guards userTx. Service transactions are pooled, so that each stays in
	// the cache of one core.
	userTx         Tx
	serviceTxPool  sync.Pool
	usedBytes      [areaCount]atomic.Int64
	valueAssembler valueAssembler
	maxMemory      int64

	usageObserver UsageObserver
	// initialUsage is the size of UsageArea after loading, possibly written under a larger
	// memory limit.
	initialUsage int64
}

type partition struct {
	mu     sync.Mutex
	area   Area
	dbs    []*database
	limits EncodingLimits
	// pendingBytes is the open transaction's change in memory usage, not yet published.
	pendingBytes int
	// durablePosition is the log position of the last write without NoSync. A reply that
	// may depend on that write is sent only after it is durable.
	durablePosition uint64
	expiredCount    int64
}

// New returns an empty keyspace that reads the time from now.
func New(now func() time.Time) *Keyspace {
	k := &Keyspace{now: now, seed: maphash.MakeSeed(), mapServiceKey: mapByHashTag}
	k.userTx.space = k
	k.serviceTxPool.New = func() any { return &Tx{space: k} }
	for i := range k.partitions {
		p := &k.partitions[i]
		p.area, p.limits = Area((i+partitionsPerArea-1)/partitionsPerArea), defaultLimits
		if p.area != UserArea {
			p.limits.SortedSet.ExemptTies = true // In a leaderboard's sorted set every score is 0.
			p.dbs = []*database{newDatabase(p, serviceDB)}
			continue
		}
		for number := range Databases {
			p.dbs = append(p.dbs, newDatabase(p, number))
		}
	}
	return k
}

// SetLog makes transactions write to log. Call it before the first one, but
// after any [Keyspace.Replay].
func (k *Keyspace) SetLog(log Log) { k.log = log }

// WaitDurable blocks until the log is durable up to a position that a transaction
// returned, and returns the log's error. Position 0 returns immediately.
func (k *Keyspace) WaitDurable(position uint64) error {
	if position == 0 {
		return nil
	}
	return k.log.Wait(position)
}

// UsedBytes returns the memory usage of an area's keys and values.
func (k *Keyspace) UsedBytes(area Area) int64 { return k.usedBytes[area].Load() }

// RunUserTx runs fn in a transaction on the user databases, with database 0 selected.
// It returns the position to pass to [Keyspace.WaitDurable] before reporting the
// outcome.
func (k *Keyspace) RunUserTx(fn func(*Tx)) (position uint64) {
	return k.runTx([]int{0}, fn)
}

// RunServiceTx is [Keyspace.RunUserTx] for service keys. keys must not be empty, and
// fn may access only keys with the same area and tag as one of them. Builds with the
// race or invariants tag panic on any other access.
func (k *Keyspace) RunServiceTx(keys []string, fn func(*Tx)) (position uint64) {
	if invariantsEnabled {
		fn = k.enforceDeclaredKeys(keys, fn)
	}
	var buf [8]int
	indexes := buf[:0]
	tagPrefix := "" // the previous key through the end of its hash tag
	for _, key := range keys {
		if tagPrefix == "" || !strings.HasPrefix(key, tagPrefix) {
			indexes, tagPrefix = append(indexes, k.getPartitionIndex(key)), hashtag.GetTaggedPrefix(key)
		}
	}
	if len(indexes) > 1 {
		slices.Sort(indexes)
		indexes = slices.Compact(indexes)
	}
	return k.runTx(indexes, fn)
}

// runTx commits even if fn panics, so that the log still matches memory.
func (k *Keyspace) runTx(sortedIndexes []int, fn func(*Tx)) (position uint64) {
	tx := &k.userTx
	if sortedIndexes[0] != 0 {
		tx = k.serviceTxPool.Get().(*Tx)
	}
	for _, index := range sortedIndexes {
		p := &k.partitions[index]
		p.mu.Lock()
		tx.locked = append(tx.locked, p)
	}
	defer func() {
		if position = tx.commitAndUnlock(); tx != &k.userTx {
			k.serviceTxPool.Put(tx)
		}
	}()
	tx.db = tx.locked[0].dbs[0]
	fn(tx)
	return position
}
