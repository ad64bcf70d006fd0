// Package engine is an embedded data store that implements the commands of Redis 7.2.
//
// An [Engine] is a keyspace and a command table. Each [Command] has a handler that
// reads its arguments from a [Call], uses the call's transaction, and writes a typed
// reply, which the caller's writer encodes.
//
// A [Session] is one client of the sixteen user databases: it has a selected database,
// and possibly an open MULTI block or a blocked command. [Engine.RunServiceTx]
// accesses service keys, which no session can see.
//
// Keys and transactions are in package keyspace, the log is in package journal, and
// the data structures are under engine/internal.
package engine
