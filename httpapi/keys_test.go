package httpapi_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/store/storetest"
)

func TestKeysOfEveryType(t *testing.T) {
	forEachDataServer(t, func(t *testing.T, c *client, _ *storetest.Store) {
		for _, test := range []struct{ put, actual string }{
			{`{"type":"string","value":"héllo"}`, `{"value":"héllo","encoding":"embstr","length":6,"ttl_ms":null,"next_cursor":null}`},
			{`{"type":"STRING","value":42}`, `{"type":"string","value":"42","encoding":"int"}`},
			{`{"type":"string","value":""}`, `{"value":"","length":0}`},
			{`{"type":"string","value":{"base64":"/wA="}}`, `{"value":{"base64":"/wA="},"length":2}`},
			{`{"type":"list","value":["b","a","b"]}`, `{"value":["b","a","b"],"encoding":"listpack","length":3}`},
			{`{"type":"set","value":[2,1,2]}`, `{"value":["1","2"],"encoding":"intset","length":2}`},
			{`{"type":"hash","value":{"a":"x","n":1.0}}`, `{"value":{"a":"x","n":"1.0"},"length":2}`},
			{`{"type":"hash","value":[[{"base64":"/w=="},"v"]]}`, `{"value":[[{"base64":"/w=="},"v"]]}`},
			{`{"type":"zset","value":{"b":1.5,"a":"inf"}}`, `{"value":[{"member":"b","score":1.5},{"member":"a","score":"inf"}]}`},
			{`{"type":"zset","value":[{"member":"","score":-1e300}]}`, `{"value":[{"member":"","score":-1e300}]}`},
		} {
			c.sendPut("/keys/a%2Fb", test.put).requireStatus(200)
			actual := c.sendGet("/keys/a%2Fb").requireStatus(200).assertFields(test.actual).assertFields(`{"key":"a/b"}`)
			c.sendPut("/keys/copy", actual.body).requireStatus(200)
			c.sendGet("/keys/copy").assertFields(test.actual)
		}

		c.sendPut("/keys/brief", `{"type":"list","value":[1],"ttl_ms":3600000}`).requireStatus(200)
		var brief struct {
			TTL int64 `json:"ttl_ms"`
		}
		c.sendGet("/keys/brief").requireStatus(200).decodeBody(&brief)
		assert.InDelta(t, 3_000_000, brief.TTL, 600_000)

		c.sendDelete("/keys/brief").requireStatus(204)
		c.sendDelete("/keys/brief").requireProblem(404, `"brief"`)
		c.sendGet("/keys/brief").requireProblem(404, `"brief"`)
	})
}

func TestRejectedPutKeepsTheKey(t *testing.T) {
	forEachDataServer(t, func(_ *testing.T, c *client, _ *storetest.Store) {
		c.sendPut("/keys/k", `{"type":"string","value":"kept"}`).requireStatus(200)
		for body, detail := range map[string]string{
			`{"value":"v"}`:                                            "type: must be one of",
			`{"type":"stream","value":"v"}`:                            "type: must be one of",
			`{"type":"list"}`:                                          "value: is required",
			`{"type":"list","value":[]}`:                               "cannot be empty",
			`{"type":"list","value":"v"}`:                              "value: ",
			`{"type":"string","value":null}`:                           "must be a string",
			`{"type":"hash","value":{"a":{"b":1}}}`:                    "a: must be a string",
			`{"type":"hash","value":[["lone"]]}`:                       "value: ",
			`{"type":"zset","value":{"a":"nan"}}`:                      `the score of "a"`,
			`{"type":"zset","value":{"a":1e999}}`:                      `the score of "a"`,
			`{"type":"zset","value":[{"member":"a"}]}`:                 `the score of "a"`,
			`{"type":"zset","value":[{"score":1}]}`:                    "no member",
			`{"type":"list","value":[1],"ttl_ms":0}`:                   "ttl_ms: must be",
			`{"type":"list","value":[1],"ttl_ms":9223372036854775807}`: "ttl_ms: must be",
			`{"type":"list","value":[1],"next_cursor":"1"}`:            "one page",
		} {
			c.sendPut("/keys/k", body).requireProblem(400, detail)
		}
		c.sendGet("/keys/k").assertFields(`{"value":"kept","ttl_ms":null}`)
		c.sendGet("/keys/k?cursor=-1").requireProblem(400, "cursor: ")
		c.sendGet("/keys/k?limit=0").requireProblem(400, "limit: must be")
		c.sendGet("/keys?cursor=x").requireProblem(400, "cursor: ")
		c.sendGet("/keys?limit=10001").requireProblem(400, "limit: must be")
		c.sendGet("/keys?type=tree").requireProblem(400, "type: must be")
	})
}

// collectPages follows next_cursor to the end, and returns one field of each page.
func collectPages[T any](c *client, path, field string) (pages []T) {
	for cursor := ""; ; {
		var page map[string]json.RawMessage
		c.sendGet(path + "&cursor=" + cursor).requireStatus(200).decodeBody(&page)
		var part T
		require.NoError(c.t, json.Unmarshal(page[field], &part))
		pages = append(pages, part)
		if string(page["next_cursor"]) == "null" {
			return pages
		}
		require.NoError(c.t, json.Unmarshal(page["next_cursor"], &cursor))
	}
}

func TestLargeValuesArePaginated(t *testing.T) {
	var items []string
	scores := map[string]int{}
	for i := range 600 {
		items = append(items, "m"+strconv.Itoa(i))
		scores[items[i]] = i
	}
	text := strings.Repeat("€", 400_000)
	forEachDataServer(t, func(t *testing.T, c *client, _ *storetest.Store) {
		for kind, value := range map[string]any{"list": items, "set": items, "hash": scores, "zset": scores, "string": text} {
			body, err := json.Marshal(map[string]any{"type": kind, "value": value})
			require.NoError(t, err)
			c.sendPut("/keys/"+kind, string(body)).requireStatus(200)
		}

		list := collectPages[[]string](c, "/keys/list?limit=200", "value")
		assert.Equal(t, [][]string{items[:200], items[200:400], items[400:]}, list)

		set := collectPages[[]string](c, "/keys/set?limit=200", "value")
		assert.Greater(t, len(set), 1)
		assert.ElementsMatch(t, items, slices.Concat(set...))

		hash := map[string]string{}
		for _, page := range collectPages[map[string]string](c, "/keys/hash?limit=200", "value") {
			maps.Copy(hash, page)
		}
		assert.Len(t, hash, len(items))

		zset := collectPages[[]struct{ Member string }](c, "/keys/zset?limit=599", "value")
		require.Len(t, zset, 2)
		assert.Equal(t, "m599", zset[1][0].Member)

		parts := collectPages[string](c, "/keys/string?limit=1", "value")
		assert.Len(t, parts, 2)
		assert.Zero(t, strings.Compare(text, strings.Join(parts, "")))
	})
}

func TestListKeys(t *testing.T) {
	forEachDataServer(t, func(t *testing.T, c *client, _ *storetest.Store) {
		c.sendPut("/scripts/kept-in-the-services-keys", `{"script":"return 1"}`).requireStatus(200)
		c.sendGet("/keys").requireStatus(200).assertJSON(`{"keys":[],"next_cursor":null}`)

		var keys, commands []string
		for i := range 250 {
			keys = append(keys, "user:"+strconv.Itoa(i))
			commands = append(commands, fmt.Sprintf(`["SET",%q,1]`, keys[i]))
		}
		c.sendPost("/redis/pipeline", `[`+strings.Join(commands, ",")+`,["SADD","tags","a"]]`).requireStatus(200)

		pages := collectPages[[]string](c, "/keys?match=user:*&limit=40", "keys")
		assert.Greater(t, len(pages), 2)
		assert.Equal(t, slices.Sorted(slices.Values(keys)), slices.Compact(slices.Sorted(slices.Values(slices.Concat(pages...)))))
		c.sendGet("/keys?type=Set").requireStatus(200).assertJSON(`{"keys":["tags"],"next_cursor":null}`)
	})
}
