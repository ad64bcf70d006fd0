package storetest_test

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/store"
	"github.com/tollboard/tollboard/store/storetest"
)

var anyCommand = store.NewScript("any", "#!lua", "return redis.call(unpack(ARGV))")

func TestClockDrivesTimeAndExpiry(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		key := store.Key("test", "k")
		do := func(args ...string) string {
			result, err := s.Run(t.Context(), store.Call{Script: anyCommand, Keys: []string{key}, Args: args})
			require.NoError(t, err)
			return result.String()
		}
		s.Clock.Set(time.Unix(1000, 5000))
		assert.Equal(t, `["1000" "5"]`, do("TIME"))
		assert.Equal(t, s.Clock.Now(), s.Now().UTC())

		inTwoSeconds := func() string { return strconv.FormatInt(s.Now().UnixMilli()+2000, 10) }
		for name, expire := range map[string]func(){
			"SET EX":    func() { do("set", key, "v", "ex", "2") },
			"SET PXAT":  func() { do("SET", key, "v", "PXAT", inTwoSeconds()) },
			"PSETEX":    func() { do("PSETEX", key, "2000", "v") },
			"PEXPIRE":   func() { do("PEXPIRE", key, "2000") },
			"EXPIRE NX": func() { do("EXPIRE", key, "2", "NX"); do("EXPIRE", key, "9", "NX") },
			"PEXPIREAT": func() { do("PEXPIREAT", key, inTwoSeconds()) },
		} {
			do("SET", key, "v")
			assert.Equal(t, "-1", do("PTTL", key), name)
			expire()
			s.Clock.Advance(1999 * time.Millisecond)
			assert.Equal(t, "1", do("PTTL", key), name)
			s.Clock.Advance(2 * time.Millisecond)
			assert.Equal(t, "nil", do("GET", key), name)
		}
	})
}
