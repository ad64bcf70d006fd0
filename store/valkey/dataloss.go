package valkey

import (
	"context"
	"crypto/rand"
	"slices"
	"strconv"
	"time"

	"github.com/tollboard/tollboard/store"
)

const markerFamily = "marker"

// markerScript returns a marker's value, after setting it to ARGV[1] if it is missing.
var markerScript = store.NewScript("valkey.marker", "#!lua flags=allow-oom", `
local value = redis.call('GET', KEYS[1])
if value then return value end
redis.call('SET', KEYS[1], ARGV[1])
return ARGV[1]`)

// DataLoss describes the times that a primary was found without its data.
type DataLoss struct {
	Count int64 `json:"count"`
	// DetectedAt is the time of the latest detection.
	DetectedAt time.Time `json:"detected_at,omitzero"`
}

// lossDetector keeps a marker key with a random value on each primary. The
// value changes only if the key was lost, whichever node then recreated it.
// Only one goroutine uses a lossDetector.
type lossDetector struct {
	markers map[int]string // by slot; empty until first read
	runIDs  []string
}

// detectDataLoss reads the markers, and calls Options.OnRestart if one has
// changed or a primary is a new process.
func (s *Store) detectDataLoss(ctx context.Context) {
	if s.onRestart == nil {
		return
	}
	d, l := &s.lossDetector, s.topology.Load()
	// A marker migrates with its slot, so a primary can be left without one.
	hasMarker := map[*node]bool{}
	for slot := range d.markers {
		hasMarker[l.findOwner(slot)] = true
	}
	for _, span := range l.slotRanges {
		if !hasMarker[span.node] {
			hasMarker[span.node], d.markers[span.first] = true, ""
		}
	}

	var slots, lostSlots []int
	var calls []store.Call
	for slot := range d.markers {
		key := store.Key(markerFamily, strconv.Itoa(int(getSlotTags()[slot])))
		slots = append(slots, slot)
		calls = append(calls, store.Call{Script: markerScript, Keys: []string{key}, Args: []string{rand.Text()}, NoSync: true})
	}
	for i, result := range s.RunBatch(ctx, calls) {
		if result.Err != nil {
			continue
		}
		if previous := d.markers[slots[i]]; previous != "" && previous != result.Value.Text {
			lostSlots = append(lostSlots, slots[i])
		}
		d.markers[slots[i]] = result.Value.Text
	}
	if len(lostSlots) > 0 {
		s.dataLoss.Store(&DataLoss{Count: s.dataLoss.Load().Count + 1, DetectedAt: time.Now()})
		s.logger.Error("the store lost its data: scores, usage, stored policies, overrides, bans and scripts must be restored", "primary_count", len(lostSlots))
	}

	var runIDs []string
	for _, n := range l.nodes {
		runIDs = append(runIDs, n.info.Load().runID)
	}
	if len(lostSlots) > 0 || d.runIDs != nil && !slices.Equal(runIDs, d.runIDs) {
		s.onRestart()
	}
	d.runIDs = runIDs
}

// DeleteMarkersIfEmpty deletes the marker keys of [Options.OnRestart] if the
// database has no other keys, so that it counts as empty for a restore.
func (s *Store) DeleteMarkersIfEmpty(ctx context.Context) error {
	replies, err := s.Do(ctx, store.Batch{Commands: [][]string{{"DBSIZE"}}})
	if err != nil || replies[0].Int == 0 || replies[0].Int > slotCount {
		return err
	}
	keyCount := replies[0].Int
	replies, err = s.Do(ctx, store.Batch{Commands: [][]string{{"KEYS", store.Prefix + markerFamily + ":*"}}})
	if err != nil || int64(len(replies[0].Items)) != keyCount {
		return err
	}
	var deletions store.Batch
	for _, key := range replies[0].Items {
		deletions.Commands = append(deletions.Commands, []string{"DEL", key.Text})
	}
	_, err = s.Do(ctx, deletions)
	return err
}
