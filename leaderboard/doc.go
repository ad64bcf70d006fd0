// Package leaderboard ranks players on a [store.Store], exactly and in real time.
//
// A board is created from a [Definition], and holds one ranking for each of its periods:
// all time, this week, last week, the third season. A [Post] updates all open periods
// atomically. Reads return an [Entry] or a [Page] of entries, each from one consistent
// state and in O(log n) plus its size. No job runs at a period boundary: a post's
// timestamp selects its periods.
//
// Atomic operations are the Lua scripts in the lua directory. Go derives periods, keys and
// encodings from a cached copy of the board. Each script first checks that the copy is
// current, and otherwise changes nothing, so that Go can reload it and retry.
// docs/leaderboards.md specifies the key layout.
package leaderboard
