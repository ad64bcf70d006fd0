package valkey

import (
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/tollboard/tollboard/engine/reply"
)

// Some commands name no key, and on a cluster concern every primary.

// spansCluster reports whether the command concerns every primary.
func (c commandSpec) spansCluster() bool {
	switch c.name {
	case "dbsize", "keys", "randomkey", "script|load", "script|exists", "script|flush", "config|set", "config|resetstat":
		return true
	default:
		return false
	}
}

// routeScan makes SCAN iterate over the primaries in order, and returns the current
// one. Its index is stored in the cursor's low digits.
func (s *batchCommand) routeScan(nodes []*node) *node {
	const radix = 1000 // A cluster's largest advised size.
	if len(s.args) < 2 {
		return nodes[0]
	}
	cursor, err := strconv.ParseUint(s.args[1], 10, 64)
	if err != nil {
		return nodes[0] // The server returns the error.
	}
	nodeIndex := min(cursor%radix, uint64(len(nodes)-1))
	s.args = slices.Clone(s.args)
	s.args[1] = strconv.FormatUint(cursor/radix, 10)
	s.transformReply = func(page reply.Value) reply.Value {
		next, _ := strconv.ParseUint(page.Items[0].Text, 10, 64)
		if next == 0 {
			nodeIndex = (nodeIndex + 1) % uint64(len(nodes))
		}
		page.Items[0].Text = strconv.FormatUint(next*radix+nodeIndex, 10)
		return page
	}
	return nodes[nodeIndex]
}

// mergeReplies joins two primaries' replies to a command that spans the cluster.
func (c commandSpec) mergeReplies(a, b reply.Value) reply.Value {
	switch {
	case a.Kind == reply.KindError:
	case b.Kind == reply.KindError:
		return b
	case c.name == "dbsize":
		a.Int += b.Int
	case c.name == "keys":
		a.Items = append(a.Items, b.Items...)
	case c.name == "script|exists":
		for i := range a.Items {
			a.Items[i].Int &= b.Items[i].Int
		}
	case c.name == "randomkey" && b.Kind != reply.KindNull && (a.Kind == reply.KindNull || rand.N(2) == 0):
		return b
	}
	return a
}
