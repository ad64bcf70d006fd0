package valkey

import (
	"context"
	"errors"
	"slices"
	"time"
)

const (
	refreshInterval = time.Second
	// nodeRetention is how long a node is kept after it was last referenced. A primary
	// that is importing its first slot is referenced only by redirections.
	nodeRetention = 30 * time.Second
)

// topology maps each slot to its primary. It is immutable.
type topology struct {
	slotRanges []slotRange // in slot order
	nodes      []*node
}

// slotRange is a range of slots, both bounds inclusive, with one primary.
type slotRange struct {
	first, last int
	addr        string
	node        *node
}

func newFullSlotRange(addr string) []slotRange { return []slotRange{{last: slotCount - 1, addr: addr}} }

// findOwner returns the slot's primary, or nil if it has none.
func (l *topology) findOwner(slot int) *node {
	i, _ := slices.BinarySearchFunc(l.slotRanges, slot, func(s slotRange, slot int) int { return s.last - slot })
	if i == len(l.slotRanges) || l.slotRanges[i].first > slot {
		return nil
	}
	return l.slotRanges[i].node
}

// getBoundarySlots returns the node's first and last slots, if it has any.
func (l *topology) getBoundarySlots(n *node) []int {
	own := slices.DeleteFunc(slices.Clone(l.slotRanges), func(s slotRange) bool { return s.node != n })
	if len(own) == 0 {
		return nil
	}
	return []int{own[0].first, own[len(own)-1].last}
}

// refreshTopology discovers the primaries, replaces the topology and closes unused
// nodes.
func (s *Store) refreshTopology(ctx context.Context, v *topologyRefresher) error {
	slotRanges, err := v.discoverSlotRanges(ctx)
	if err != nil {
		return err
	}
	next := &topology{slotRanges: slotRanges}
	for i := range slotRanges {
		slotRanges[i].node = s.getOrCreateNode(slotRanges[i].addr)
		if !slices.Contains(next.nodes, slotRanges[i].node) {
			next.nodes = append(next.nodes, slotRanges[i].node)
		}
	}
	for _, n := range next.nodes {
		<-n.probed
		// A first replica that is added later is required only once it can confirm
		// writes. One that synchronizes at start may have been online before.
		if f := n.info.Load(); f.onlineReplicas > 0 || f.hasReplicas && s.topology.Load() == nil {
			s.hasSeenReplica.Store(true)
		}
	}
	s.topology.Store(next)

	s.mu.Lock()
	defer s.mu.Unlock()
	for addr, n := range s.nodes {
		// A host name that resolves to a replica may resolve to the new primary when dialled
		// again.
		if errors.Is(n.getOutageCause(), errReplica) || time.Since(time.Unix(0, n.lastReferencedAt.Load())) > nodeRetention && !slices.Contains(next.nodes, n) {
			n.stop()
			delete(s.nodes, addr)
		}
	}
	return nil
}

// getOrCreateNode returns the node at that address, connecting to it if it is new.
func (s *Store) getOrCreateNode(addr string) *node {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.nodes[addr] == nil {
		s.nodes[addr] = s.newNode(addr)
	}
	s.nodes[addr].lastReferencedAt.Store(time.Now().UnixNano())
	return s.nodes[addr]
}

// monitorTopology refreshes the topology until the store is closed: every
// refreshInterval, or every recoveryInterval during an outage or after a redirection.
func (s *Store) monitorTopology(v *topologyRefresher) {
	defer v.closeConns()
	var last time.Time
	for sleepContext(s.ctx, recoveryInterval) {
		isUnhealthy := s.refreshRequested.Swap(false) || !s.Health().Available
		if !isUnhealthy && time.Since(last) < refreshInterval {
			continue
		}
		if isUnhealthy {
			v.rotateSeeds() // The current seed may have a stale view.
		}
		if err := s.refreshTopology(s.ctx, v); err != nil {
			s.logger.Debug("cannot discover the store's primaries", "error", err)
		}
		last = time.Now()
		s.detectDataLoss(s.ctx)
		s.logHealthChanges()
	}
}
