package httpapi_test

import (
	"crypto/sha1"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tollboard/tollboard/engine/keyspace"
	"github.com/tollboard/tollboard/store/storetest"
)

// requireCommandError requires a 400 in Upstash's shape that contains a text.
func (r *response) requireCommandError(text string) {
	r.t.Helper()
	var failure struct{ Error string }
	r.requireStatus(400).decodeBody(&failure)
	assert.Contains(r.t, strings.ToLower(failure.Error), strings.ToLower(text))
}

func TestRedisCommand(t *testing.T) {
	forEachDataServer(t, func(t *testing.T, c *client, _ *storetest.Store) {
		for _, step := range [][2]string{
			{`["GET","k"]`, `null`},
			{`["set","k",12345678901234567890.10]`, `"OK"`},
			{`["GET","k"]`, `"12345678901234567890.10"`},
			{`["HSET","h","f","v"]`, `1`},
			{`["HGETALL","h"]`, `["f","v"]`},
			{`["ZADD","z",1.5,"m"]`, `1`},
			{`["ZRANGE","z",0,-1,"WITHSCORES"]`, `["m","1.5"]`},
			{`["OBJECT","ENCODING","z"]`, `"listpack"`},
			{`["RPUSH","l",{"base64":"/w=="}]`, `1`},
			{`["LMPOP",1,"l","LEFT"]`, `["l",[{"base64":"/w=="}]]`},
			{`["DBSIZE"]`, `3`},
		} {
			c.sendPost("/redis", step[0]).requireStatus(200).assertJSON(`{"result":` + step[1] + `}`)
		}
		c.sendPost("/redis/", `["PING"]`).requireStatus(200).assertJSON(`{"result":"PONG"}`)
		assert.Contains(t, c.sendPost("/redis", `["INCRBY","big","9007199254740993"]`).body, "9007199254740993")

		for body, text := range map[string]string{
			`["INCR","h"]`:       "WRONGTYPE",
			`["GET"]`:            "ERR wrong number of arguments",
			`["NOPE"]`:           "ERR unknown command 'NOPE'",
			`[]`:                 "a command is empty",
			`[""]`:               "a command is empty",
			`["GET",null]`:       "[1]: must be a string",
			`{"command":"PING"}`: "must be",
			`["BLPOP","l",0]`:    "BLPOP",
			`["MULTI"]`:          "MULTI",
			`["WATCH","k"]`:      "WATCH",
			`["SELECT",1]`:       "SELECT",
			`["HELLO",3]`:        "HELLO",
			`["QUIT"]`:           "QUIT",
			`["CLIENT","ID"]`:    "CLIENT",
			`["SUBSCRIBE","c"]`:  "SUBSCRIBE",
			`["MONITOR"]`:        "MONITOR",
		} {
			c.sendPost("/redis", body).requireCommandError(text)
		}
	})
}

func TestRedisBatches(t *testing.T) {
	forEachDataServer(t, func(_ *testing.T, c *client, _ *storetest.Store) {
		const results = `[{"result":"OK"},{"error":"ERR value is not an integer or out of range"},{"result":"v"}]`
		c.sendPost("/redis/pipeline", `[["SET","a","v"],["INCR","a"],["GET","a"]]`).requireStatus(200).assertJSON(results)
		c.sendPost("/redis/multi-exec", `[["SET","b","v"],["INCR","b"],["GET","b"]]`).requireStatus(200).assertJSON(results)
		c.sendPost("/redis/pipeline", `[]`).requireStatus(200).assertJSON(`[]`)
		c.sendPost("/redis/multi-exec", `[]`).requireStatus(200).assertJSON(`[]`)

		c.sendPost("/redis/multi-exec", `[["DEL","a"],["GET"]]`).requireCommandError("wrong number of arguments")
		c.sendPost("/redis/multi-exec", `[["DEL","a"],["EXEC"]]`).requireCommandError("EXEC")
		c.sendPost("/redis/pipeline", `[["DEL","a"],[]]`).requireCommandError("a command is empty")
		c.sendPost("/redis/pipeline", `[["GET","a"],["GET","b"],["GET","c"]]`).requireStatus(200).assertJSON(`[{"result":"v"},{"result":"v"},{"result":null}]`)
	})
}

func TestRedisPaths(t *testing.T) {
	forEachDataServer(t, func(_ *testing.T, c *client, s *storetest.Store) {
		c.sendPost("/redis/set/a%2Fb/1%2B1%20%FF", "").requireStatus(200).assertJSON(`{"result":"OK"}`)
		c.sendGet("/redis/get/a%2Fb").requireStatus(200).assertJSON(`{"result":{"base64":"MSsxIP8="}}`)
		c.sendPost("/redis/set/k?EX=1000&NX", `{"a": 1}`).requireStatus(200)
		c.sendGet("/redis/GET/k").requireStatus(200).assertJSON(`{"result":"{\"a\": 1}"}`)
		c.sendPost("/redis/hset/h?first%20name=Amy%20B", "").requireStatus(200)
		c.sendGet("/redis/hgetall/h").requireStatus(200).assertJSON(`{"result":["first name","Amy B"]}`)
		c.sendGet("/redis/eval/error(ARGV[1])/0/%C3%A9%FF").requireCommandError(`é\xff`)
		c.sendPost("/redis/persist/k", "").requireStatus(200).assertJSON(`{"result":1}`)
		c.sendPost("/redis/rpush/l/a?_token=secret", "").requireCommandError("Authorization")

		c.sendGet("/redis/del/k").requireStatus(400)
		c.sendGet("/redis/getdel/k").requireStatus(400)
		c.sendGet("/redis/eval/return%20redis.call('del',KEYS[1])/1/k").requireStatus(400)
		for _, path := range []string{"script/flush", "script/kill", "script/load/return", "config/resetstat"} {
			c.sendGet("/redis/" + path).requireCommandError("only reads")
		}
		c.sendGet("/redis/exists/k").requireStatus(200).assertJSON(`{"result":1}`)

		if s.Clustered {
			c.sendGet("/redis/get/k?db=1").requireCommandError("only database 0")
			return
		}
		c.sendGet("/redis/get/k?db=1").requireStatus(200).assertJSON(`{"result":null}`)
		c.sendPost("/redis?db=1", `["SET","k","other"]`).requireStatus(200)
		c.sendGet("/keys/k?db=1").requireStatus(200).assertFields(`{"value":"other"}`)
		c.sendGet("/keys?db=1").requireStatus(200).assertFields(`{"keys":["k"]}`)
	})
}

func TestRedisBase64(t *testing.T) {
	forEachDataServer(t, func(_ *testing.T, c *client, _ *storetest.Store) {
		c.sendRequest(http.MethodPost, "/redis/pipeline",
			`[["SET","k","OK"],["GET","k"],["MGET","k"],["TYPE","k"],["EVAL","return {{ok='OK'},7}",0],["INCR","k"]]`,
			"Upstash-Encoding: base64",
		).requireStatus(200).assertJSON(`[{"result":"OK"},{"result":"T0s="},{"result":["T0s="]},{"result":"c3RyaW5n"},{"result":["T0s=",7]},
			{"error":"ERR value is not an integer or out of range"}]`)
	})
}

func TestRedisAcceptsUpstashScriptFlag(t *testing.T) {
	forEachDataServer(t, func(_ *testing.T, c *client, _ *storetest.Store) {
		for i, flags := range []string{"allow-key-locking", "allow-oom,allow-key-locking"} {
			script := "#!lua flags=" + flags + "\nreturn redis.call('incr', KEYS[1])"
			sha := fmt.Sprintf("%x", sha1.Sum([]byte(script)))
			bySHA := fmt.Sprintf(`["EVALSHA",%q,1,"n%d"]`, sha, i)

			c.sendPost("/redis", bySHA).requireCommandError("NOSCRIPT")
			c.sendPost("/redis", fmt.Sprintf(`["EVAL",%q,1,"n%d"]`, script, i)).requireStatus(200).assertJSON(`{"result":1}`)
			c.sendPost("/redis", bySHA).requireStatus(200).assertJSON(`{"result":2}`)
			c.sendPost("/redis", fmt.Sprintf(`["SCRIPT","LOAD",%q]`, script)).requireStatus(200).assertJSON(`{"result":"` + sha + `"}`)
			c.sendPost("/redis", fmt.Sprintf(`["SCRIPT","EXISTS",%q,"none"]`, sha)).requireStatus(200).assertJSON(`{"result":[1,0]}`)
		}
	})
}

func TestRedisReturns507ForFullMemoryOrDisk(t *testing.T) {
	c := startFastHTTP(t, newDataOptions(t, storetest.OpenEmbedded(t)))
	for _, errorReply := range []error{keyspace.ErrOutOfMemory, keyspace.ErrDiskFull} {
		c.sendPost("/redis", fmt.Sprintf(`["EVAL","return {err=ARGV[1]}",0,%q]`, errorReply)).requireStatus(http.StatusInsufficientStorage)
	}
}
