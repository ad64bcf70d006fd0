package clients_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
	"github.com/valkey-io/valkey-go"
	"golang.org/x/sync/errgroup"
)

func TestGoRedis(t *testing.T) {
	s := startServer(t)
	for _, protocol := range []int{2, 3} {
		t.Run(fmt.Sprint("RESP", protocol), func(t *testing.T) {
			ctx := t.Context()
			client := redis.NewClient(&redis.Options{
				Addr: s.resp, Password: token, Protocol: protocol, DB: protocol, ClientName: "app", ReadTimeout: -1,
			})
			defer client.Close()

			require.NoError(t, client.Set(ctx, "string", "\x00\xff\r\n", time.Hour).Err())
			require.Equal(t, "\x00\xff\r\n", client.Get(ctx, "string").Val())
			require.ErrorIs(t, client.Get(ctx, "missing").Err(), redis.Nil)
			client.HSet(ctx, "hash", "a", 1)
			require.Equal(t, map[string]string{"a": "1"}, client.HGetAll(ctx, "hash").Val())
			client.SAdd(ctx, "set", 2, 1)
			require.Equal(t, []string{"1", "2"}, client.SMembers(ctx, "set").Val())
			client.ZAdd(ctx, "zset", redis.Z{Score: 1.5, Member: "a"})
			require.Equal(t, []redis.Z{{Score: 1.5, Member: "a"}}, client.ZRangeWithScores(ctx, "zset", 0, -1).Val())
			client.RPush(ctx, "list", "a")
			require.Equal(t, []string{"list", "a"}, client.BLPop(ctx, 0, "none", "list").Val())
			require.Equal(t, []any{"x", int64(1)}, redis.NewScript("return {KEYS[1], 1}").Run(ctx, client, []string{"x"}).Val())

			info, err := client.ClientInfo(ctx).Result()
			require.NoError(t, err)
			require.Equal(t, "app", info.Name)
			require.Equal(t, protocol, info.DB)
			commands, err := client.Command(ctx).Result()
			require.NoError(t, err)
			require.True(t, commands["get"].ReadOnly)
			require.Contains(t, client.InfoMap(ctx).Val()["Keyspace"][fmt.Sprint("db", protocol)], "keys=4,expires=1")

			var workers errgroup.Group
			for range 10 {
				workers.Go(func() error { return incrementOptimistically(t, client) })
			}
			require.NoError(t, workers.Wait())
			require.Equal(t, "10", client.Get(ctx, "count").Val())
		})
	}
}

func incrementOptimistically(t *testing.T, client *redis.Client) error {
	ctx := t.Context()
	for {
		err := client.Watch(ctx, func(tx *redis.Tx) error {
			n, _ := tx.Get(ctx, "count").Int()
			_, err := tx.TxPipelined(ctx, func(p redis.Pipeliner) error { return p.Set(ctx, "count", n+1, 0).Err() })
			return err
		}, "count")
		if !errors.Is(err, redis.TxFailedErr) {
			return err
		}
	}
}

func TestValkeyGo(t *testing.T) {
	ctx := t.Context()
	client, err := valkey.NewClient(valkey.ClientOption{InitAddress: []string{startServer(t).resp}, Password: token})
	require.NoError(t, err)
	defer client.Close()
	b := client.B()

	var workers errgroup.Group
	for range 100 {
		workers.Go(func() error { return client.Do(ctx, b.Hincrby().Key("hash").Field("n").Increment(1).Build()).Error() })
	}
	require.NoError(t, workers.Wait())
	fields, err := client.Do(ctx, b.Hgetall().Key("hash").Build()).AsIntMap()
	require.NoError(t, err)
	require.Equal(t, map[string]int64{"n": 100}, fields)

	client.Do(ctx, b.Zadd().Key("zset").ScoreMember().ScoreMember(1.5, "a").Build())
	scores, err := client.Do(ctx, b.Zrange().Key("zset").Min("0").Max("-1").Withscores().Build()).AsZScores()
	require.NoError(t, err)
	require.Equal(t, []valkey.ZScore{{Member: "a", Score: 1.5}}, scores)

	n, err := valkey.NewLuaScript("return redis.call('ZCARD', KEYS[1])").Exec(ctx, client, []string{"zset"}, nil).AsInt64()
	require.NoError(t, err)
	require.EqualValues(t, 1, n)

	// Nothing would invalidate a cached read, so it must fail rather than return stale data.
	err = client.DoCache(ctx, b.Zcard().Key("zset").Cache(), time.Hour).Error()
	require.ErrorContains(t, err, "client-side caching is not supported")
	require.NoError(t, client.Do(ctx, b.Zcard().Key("zset").Build()).Error())
}
