// Package limits makes rate limit decisions.
//
// A [Limit] allows a maximum cost per [Window], counted by an [Algorithm]. A [Policy]
// is a named set of limits, and an [Override] replaces them for one key. A [Check]
// applies a policy or a single limit to a key, and [Limiter.Allow] turns a request's
// checks into a [Decision]. The checks are charged atomically, and a denial charges
// nothing. Packages gateway and envoy derive checks from proxied requests.
//
// Lua scripts on a [store.Store] do the counting, so all processes that share the store
// share the limits.
package limits
