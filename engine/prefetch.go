package engine

import (
	"slices"

	"github.com/tollboard/tollboard/engine/internal/dict"
	"github.com/tollboard/tollboard/engine/keyspace"
)

// PrefetchLen is the most commands that [Session.Prefetch] takes.
const PrefetchLen = dict.PrefetchLen

// Prefetch loads the CPU cache with the keys of commands that are about to run. On
// large data sets cache misses dominate, and a pipeline can overlap them. It is only a
// hint.
func (s *Session) Prefetch(commands [][]string) {
	const minPrefetchCount = 4
	if len(commands) < minPrefetchCount {
		return
	}
	keys, members := make([]string, 0, 4*PrefetchLen), make([]string, 0, PrefetchLen)
	for _, args := range commands {
		command := s.lookupCommand(args[0])
		if command == nil || command.Flags.Has(NoLock) {
			break // SCRIPT KILL must not wait for the script.
		} else if !command.acceptsArgCount(len(args)) || len(args) > cap(keys) {
			continue
		}
		keys, _ = command.Keys.AppendKeys(keys, args)
		if len(args) > 2 && command.Group == "hash" {
			members = append(members, args[2])
		} else if len(args) > 2 {
			members = append(members, args[len(args)-1])
		}
	}
	if len(keys) < minPrefetchCount {
		return
	}
	s.runTx(func(tx *keyspace.Tx) {
		tx.SelectDB(s.db)
		if keys = slices.Compact(keys); len(keys) == 1 {
			tx.PrefetchMembers(keys[0], members)
			return
		}
		for batch := range slices.Chunk(keys, PrefetchLen) {
			tx.Prefetch(batch)
		}
	})
}
