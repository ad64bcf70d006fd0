package httpapi_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/httpapi"
	"github.com/tollboard/tollboard/internal/auth"
	"github.com/tollboard/tollboard/store/storetest"
)

func newDataOptions(t *testing.T, s *storetest.Store) httpapi.Options {
	scripts, err := httpapi.OpenScripts(t.Context(), s, nil)
	require.NoError(t, err)
	t.Cleanup(scripts.Close)
	return httpapi.Options{Data: s, Scripts: scripts, SharedStore: s.Shared}
}

// forEachDataServer runs a test on each transport and store.
func forEachDataServer(t *testing.T, test func(t *testing.T, c *client, s *storetest.Store)) {
	t.Helper()
	forEachTransport(t, func(t *testing.T, start startFunc) {
		storetest.Each(t, func(t *testing.T, s *storetest.Store) { test(t, start(t, newDataOptions(t, s)), s) })
	})
}

func TestEval(t *testing.T) {
	forEachDataServer(t, func(_ *testing.T, c *client, _ *storetest.Store) {
		c.sendPost("/eval", `{"script":"return redis.call('incr',KEYS[1])","keys":["n"],"args":[]}`).requireStatus(200).assertJSON(`{"result":1}`)
		c.sendPost("/eval", `{"script":"return nil"}`).requireStatus(200).assertJSON(`{"result":null}`)
		c.sendPost("/eval", `{"script":"return {1,'a',{false,{ok='FINE'}},{err='NO way'}}"}`).requireStatus(200).
			assertJSON(`{"result":[1,"a",[null,"FINE"],{"error":"NO way"}]}`)
		c.sendPost("/eval", `{"script":"return ARGV","args":[1.50,9007199254740993,1e3,true,"é",{"base64":"/wA="}]}`).requireStatus(200).
			assertJSON(`{"result":["1.50","9007199254740993","1e3","true","é",{"base64":"/wA="}]}`)

		const sha = `{"sha":"e0e1f9fabfc9d4800c877a703b823ac0578ff8db"}`
		c.sendPost("/eval", sha).requireProblem(404, "NOSCRIPT")
		c.sendPost("/eval", `{"script":"return 1"}`).requireStatus(200)
		c.sendPost("/eval", sha).requireStatus(200).assertJSON(`{"result":1}`)
	})
}

func TestEvalRejectsInvalidRequests(t *testing.T) {
	forEachDataServer(t, func(_ *testing.T, c *client, _ *storetest.Store) {
		for body, detail := range map[string]string{
			`{}`:                                     "exactly one of",
			`{"script":"return 1","name":"n"}`:       "exactly one of",
			`{"script":"return 1","argv":[]}`:        `unknown field "argv"`,
			`{"script":"return 1","args":[null]}`:    "args[0]: must be a string",
			`{"script":"return 1","args":[{"a":1}]}`: "args[0]: must be a string",
			`{"script":"return 1","keys":"k"}`:       "keys: must be",
			`{"script":"\n\nreturn +"}`:              "user_script:3",
			`{"script":"\nerror('boom')"}`:           "user_script:2: boom",
			`{"script":"error('a\\255')"}`:           `a\xff`,
			`{"script":"return {err='MINE alone'}"}`: "MINE alone",
		} {
			c.sendPost("/eval", body).requireProblem(400, detail)
		}
		c.sendPost("/eval?db=16", `{"script":"return 1"}`).requireProblem(400, "db: must be at most 15")
	})
}

func TestEvalLimiterIsExactUnderConcurrency(t *testing.T) {
	const callers, callsEach, limit = 100, 3, 170
	script, err := json.Marshal(`redis.call('zremrangeByScore', KEYS[1], 0, ARGV[1])
if redis.call('zcard', KEYS[1]) >= tonumber(ARGV[3]) then return 1 end
redis.call('zadd', KEYS[1], ARGV[2], ARGV[4])
return 0`)
	require.NoError(t, err)
	forEachDataServer(t, func(t *testing.T, c *client, _ *storetest.Store) {
		call := func(now int, member string) int {
			var actual struct{ Result int }
			c.sendPost("/eval", fmt.Sprintf(`{"script":%s,"keys":["hits"],"args":[%d,%d,%d,%q]}`, script, now-60_000, now, limit, member)).
				requireStatus(200).decodeBody(&actual)
			return actual.Result
		}
		var outcomes [2]atomic.Int64
		var all sync.WaitGroup
		for caller := range callers {
			all.Go(func() {
				for i := range callsEach {
					outcomes[call(1_800_000_000_000, fmt.Sprint(caller, "-", i))].Add(1)
				}
			})
		}
		all.Wait()
		assert.EqualValues(t, limit, outcomes[0].Load())
		assert.EqualValues(t, callers*callsEach-limit, outcomes[1].Load())
		assert.Equal(t, 0, call(1_800_000_060_000, "a window later"))
	})
}

func TestNamedScripts(t *testing.T) {
	forEachTransport(t, func(t *testing.T, start startFunc) {
		storetest.Each(t, func(t *testing.T, s *storetest.Store) {
			c, otherNode := start(t, newDataOptions(t, s)), start(t, newDataOptions(t, s))
			const stored = `{"name":"one/1","sha":"e0e1f9fabfc9d4800c877a703b823ac0578ff8db","script":"return 1"}`

			c.sendGet("/scripts").requireStatus(200).assertJSON(`{"scripts":[]}`)
			c.sendPut("/scripts/one%2F1", `{"script":"return 1"}`).requireStatus(200).assertJSON(stored)
			c.sendPut("/scripts/one%2F1", `{"script":"return +"}`).requireProblem(400, "user_script:1")
			c.sendPut("/scripts/one%2F1", `{}`).requireProblem(400, "script: is required")
			c.sendPut("/scripts/"+strings.Repeat("x", 513), stored).requireProblem(400, "name: length must be at most 512 bytes")
			c.sendGet("/scripts/one%2F1").requireStatus(200).assertJSON(stored)
			c.sendGet("/scripts").requireStatus(200).assertJSON(`{"scripts":[{"name":"one/1","sha":"e0e1f9fabfc9d4800c877a703b823ac0578ff8db"}]}`)

			c.sendPut("/scripts/add", `{"script":"return redis.call('incrby',KEYS[1],ARGV[1])"}`).requireStatus(200)
			c.sendPost("/redis", `["SCRIPT","FLUSH"]`).requireStatus(200)
			otherNode.sendPost("/eval", `{"name":"add","keys":["n"],"args":[5]}`).requireStatus(200).assertJSON(`{"result":5}`)

			c.sendDelete("/scripts/add").requireStatus(204)
			c.sendDelete("/scripts/add").requireProblem(404, `"add"`)
			c.sendPost("/eval", `{"name":"add"}`).requireProblem(404, `"add"`)
		})
	})
}

func TestDataScopes(t *testing.T) {
	forEachTransport(t, func(t *testing.T, start startFunc) {
		storetest.Each(t, func(t *testing.T, s *storetest.Store) {
			options := newDataOptions(t, s)
			options.Keyring = newKeyring(t,
				httpapi.Token{Name: "runner", Scopes: []auth.Scope{auth.ScriptsRun}},
				httpapi.Token{Name: "data", Scopes: []auth.Scope{auth.Data}},
				httpapi.Token{Name: "admin", Scopes: []auth.Scope{auth.Admin}},
				httpapi.Token{Name: "is restricted", Scopes: []auth.Scope{auth.Admin}, Leaderboards: []string{"race"}},
			)
			c := start(t, options)
			runner, data, admin, restricted := c.withToken("runner"), c.withToken("data"), c.withToken("admin"), c.withToken("is restricted")

			restricted.sendPut("/scripts/get", `{"script":"return 1"}`).requireStatus(403)
			admin.sendPut("/scripts/get", `{"script":"return redis.call('get',KEYS[1])"}`).requireStatus(200)
			restricted.sendDelete("/scripts/get").requireStatus(403)
			runner.sendPost("/eval", `{"name":"get","keys":["k"]}`).requireStatus(200)
			runner.sendPost("/eval", `{"script":"return 1"}`).requireStatus(403)
			runner.sendPost("/eval", `{"sha":"e0e1f9fabfc9d4800c877a703b823ac0578ff8db"}`).requireStatus(403)
			data.sendPost("/redis", `["FLUSHALL"]`).requireStatus(403)
			data.sendPost("/redis", `["CONFIG","RESETSTAT"]`).requireStatus(403)
			admin.sendPost("/redis", `["CONFIG","RESETSTAT"]`).requireStatus(200)

			raw := 200
			if s.Shared {
				raw = 403
			}
			for _, c := range []*client{data, restricted} {
				c.sendPost("/eval", `{"script":"return 1"}`).requireStatus(raw)
				c.sendPost("/redis", `["PING"]`).requireStatus(raw)
				c.sendPost("/redis/pipeline", `[["PING"]]`).requireStatus(raw)
				c.sendPost("/redis/multi-exec", `[["PING"]]`).requireStatus(raw)
				c.sendGet("/redis/ping").requireStatus(raw)
				c.sendGet("/keys").requireStatus(raw)
				c.sendPut("/keys/k", `{"type":"string","value":"v"}`).requireStatus(raw)
				c.sendGet("/keys/k").requireStatus(raw)
			}
			runner.sendPost("/eval", `{"name":"get","keys":["tb:catalog:{scripts}:x"]}`).requireStatus(raw)
			admin.sendPut("/keys/tb:mine", `{"type":"string","value":"v"}`).requireStatus(raw)
		})
	})
}
