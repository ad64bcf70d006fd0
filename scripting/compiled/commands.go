package compiled

import (
	"github.com/tollboard/tollboard/engine/keyspace"
	"github.com/tollboard/tollboard/engine/reply"
)

// Time is the reply of TIME.
type Time struct{ Seconds, Microseconds float64 }

// Time is TIME.
func (rt *Runtime) Time() Time {
	now := rt.tx.NowMicro()
	return Time{float64(now / 1e6), float64(now % 1e6)}
}

func countIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

func (rt *Runtime) copyOptional(data []byte, exists bool) Optional[string] {
	if !exists {
		return Optional[string]{}
	}
	return Some(rt.CopyString(data))
}

// Exists is EXISTS.
func (rt *Runtime) Exists(key string) float64 { return countIf(rt.tx.Exists(key)) }

// Del is DEL and UNLINK.
func (rt *Runtime) Del(keys ...string) (count float64) {
	for _, key := range keys {
		count += countIf(rt.tx.Delete(key))
	}
	return count
}

// Expire is EXPIRE.
func (rt *Runtime) Expire(key string, seconds float64) float64 {
	return rt.PExpireAt(key, float64(rt.tx.Now())+1000*seconds)
}

// PExpireAt is PEXPIREAT.
func (rt *Runtime) PExpireAt(key string, at float64) float64 {
	if !rt.tx.Exists(key) {
		return 0
	}
	rt.tx.SetExpiryOrDelete(key, mustBeInteger(at))
	return 1
}

// PExpireTime is PEXPIRETIME.
func (rt *Runtime) PExpireTime(key string) float64 {
	if at := rt.tx.ExpireAt(key); at != 0 {
		return float64(at)
	}
	return countIf(rt.tx.Exists(key)) - 2
}

func mustBeInteger(n float64) int64 {
	if float64(int64(n)) != n {
		raiseError("value is not an integer or out of range")
	}
	return int64(n)
}

// Get is GET.
func (rt *Runtime) Get(key string) Optional[string] {
	value, exists, err := rt.tx.String(key)
	return rt.copyOptional(mustSucceed(value, err), exists)
}

// Set is SET.
func (rt *Runtime) Set(key, value string) { rt.tx.SetString(key, value, 0) }

// SetNX is SET with NX.
func (rt *Runtime) SetNX(key, value string) {
	if !rt.tx.Exists(key) {
		rt.Set(key, value)
	}
}

// SetKeepTTL is SET with KEEPTTL.
func (rt *Runtime) SetKeepTTL(key, value string) { rt.tx.SetString(key, value, keyspace.KeepExpiry) }

// SetEX is SET with EX.
func (rt *Runtime) SetEX(key, value string, seconds float64) {
	rt.SetPXAt(key, value, float64(rt.tx.Now())+1000*seconds)
}

// SetPXAt is SET with PXAT.
func (rt *Runtime) SetPXAt(key, value string, at float64) {
	if at <= 0 {
		raiseError("invalid expire time in 'set' command")
	}
	rt.tx.SetString(key, value, mustBeInteger(at))
}

// HGet is HGET.
func (rt *Runtime) HGet(key, field string) Optional[string] {
	return rt.copyOptional(mustSucceed(rt.tx.Hash(key)).Get(field))
}

// HMGet is HMGET.
func (rt *Runtime) HMGet(key string, fields ...string) reply.Value {
	hash, items := mustSucceed(rt.tx.Hash(key)), make([]reply.Value, len(fields))
	for i, field := range fields {
		items[i] = OptionalReply(rt.copyOptional(hash.Get(field)))
	}
	return ListReply(items...)
}

// HSet is HSET.
func (rt *Runtime) HSet(key, field, value string) float64 {
	hash := mustSucceed(rt.tx.Hash(key))
	return countIf(hash.Put(field, value))
}

// HDel is HDEL.
func (rt *Runtime) HDel(key, field string) float64 {
	hash := mustSucceed(rt.tx.Hash(key))
	return countIf(hash.Remove(field))
}

// LIndex is LINDEX.
func (rt *Runtime) LIndex(key string, index float64) Optional[string] {
	list, offset := mustSucceed(rt.tx.List(key)), int(mustBeInteger(index))
	if offset < 0 {
		offset += list.Len()
	}
	if offset < 0 || offset >= list.Len() {
		return Optional[string]{}
	}
	return Some(rt.CopyString(list.At(offset)))
}

// LPop is LPOP, without its reply.
func (rt *Runtime) LPop(key string) {
	list := mustSucceed(rt.tx.List(key))
	list.RemoveRange(0, min(1, list.Len()))
}

// RPush is RPUSH.
func (rt *Runtime) RPush(key, value string) float64 {
	list := mustSucceed(rt.tx.List(key))
	list.Insert(list.Len(), value)
	return float64(list.Len())
}

// SAdd is SADD.
func (rt *Runtime) SAdd(key, member string) float64 {
	set := mustSucceed(rt.tx.Set(key))
	return countIf(set.Add(member))
}

// SRem is SREM.
func (rt *Runtime) SRem(key, member string) float64 {
	set := mustSucceed(rt.tx.Set(key))
	return countIf(set.Remove(member))
}

// SCard is SCARD.
func (rt *Runtime) SCard(key string) float64 { return float64(mustSucceed(rt.tx.Set(key)).Len()) }
