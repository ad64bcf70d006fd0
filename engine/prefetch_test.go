package engine_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tollboard/tollboard/engine"
	"github.com/tollboard/tollboard/engine/reply"
)

func TestPrefetchAcceptsEveryKeyType(t *testing.T) {
	var replies reply.Builder
	session := engine.New(time.Now).NewSession(&replies, engine.Client{})
	defer session.Close()
	do := func(args ...string) string {
		session.Do(args)
		return replies.Take().String()
	}
	for i := range 2000 { // Enough values for prefetching to be tried.
		do("ZADD", strconv.Itoa(i), "1", "m")
	}
	do("EXPIRE", "1", "1000")
	do("SET", "short", "text")
	do("SET", "integer", "7")
	do("SETRANGE", "long", "100", "text")
	do("HSET", "hash", "f", "v")

	var batch [][]string
	for _, key := range []string{"0", "1", "short", "integer", "long", "hash", "absent"} {
		batch = append(batch, []string{"ZUNION", "1", key})
	}
	session.Prefetch(append(batch, []string{"PING"}, []string{"ZUNION", "1"}))
	assert.Equal(t, `["m"]`, do(batch[1]...))
	assert.Equal(t, "2004", do("DBSIZE"))
}
