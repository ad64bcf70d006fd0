package httpapi_test

import (
	"bufio"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/httpapi"
	"github.com/tollboard/tollboard/internal/auth"
	"github.com/tollboard/tollboard/leaderboard"
	"github.com/tollboard/tollboard/store/storetest"
)

func openBoards(t *testing.T, s *storetest.Store) *leaderboard.Service {
	boards, err := leaderboard.Open(t.Context(), s, leaderboard.Options{WatchInterval: time.Millisecond})
	require.NoError(t, err)
	t.Cleanup(boards.Close)
	return boards
}

// withArena runs a test on each transport and store, with a default board of three players.
func withArena(t *testing.T, test func(t *testing.T, c *client)) {
	forEachTransport(t, func(t *testing.T, start startFunc) {
		storetest.Each(t, func(t *testing.T, s *storetest.Store) {
			c := start(t, httpapi.Options{Leaderboards: openBoards(t, s)})
			c.sendPut(arena, `{}`).requireStatus(201)
			c.sendPost(arena+"/scores/batch", `{"scores":[
				{"player":"amy","score":50,"metadata":{"car": 7}}, {"player":"bo","score":"50"}, {"player":"cy","score":30}]}`).requireStatus(200)
			test(t, c)
		})
	})
}

const (
	arena    = "/leaderboards/arena"
	amyEntry = `"player":"amy","score":50,"rank":1,"position":1,"achieved_at":"2027-03-10T12:00:00Z","metadata":{"car":7}`
	boEntry  = `"player":"bo","score":50,"rank":1,"position":2,"achieved_at":"2027-03-10T12:00:00.000001Z","metadata":null`
	cyEntry  = `"player":"cy","score":30,"rank":3,"position":3,"achieved_at":"2027-03-10T12:00:00Z","metadata":null`
	allTime  = `"period":"all","starts_at":null,"ends_at":null,"closed":false,"total":3`
)

func (r *response) getNextCursor() string {
	var page struct {
		Next string `json:"next_cursor"`
	}
	r.requireStatus(200).decodeBody(&page)
	return url.QueryEscape(page.Next)
}

func TestBoardReads(t *testing.T) {
	withArena(t, func(_ *testing.T, c *client) {
		c.sendGet(arena + "/scores").requireStatus(200).assertJSON(`{` + allTime + `,"next_cursor":null,"previous_cursor":null,
			"entries":[{` + amyEntry + `},{` + boEntry + `},{` + cyEntry + `}]}`)
		c.sendGet(arena + "/scores?cursor=" + c.sendGet(arena+"/scores?limit=2").getNextCursor()).assertFields(`{"entries":[{` + cyEntry + `}]}`)
		c.sendGet(arena + "/scores?offset=9").requireStatus(200).assertFields(`{"entries":[],"total":3}`)
		c.sendGet(arena + "/players/cy").requireStatus(200).assertJSON(`{` + cyEntry + `,"total":3,"percentile":33.33,"period":"all"}`)
		c.sendGet(arena + "/players/bo/around?limit=1").requireStatus(200).assertFields(`{"entries":[{` + boEntry + `}]}`)
		c.sendGet(arena + "/rank?score=30").requireStatus(200).assertJSON(`{"period":"all","score":30,"rank":3,"position":4,"total":3}`)
		c.sendPost(arena+"/friends", `{"players":["cy","x","bo","y"]}`).requireStatus(200).assertJSON(`{` + allTime + `,"missing":["x","y"],
			"entries":[{` + boEntry + `,"friend_rank":1},{` + cyEntry + `,"friend_rank":2}]}`)

		c.sendGet(arena+"/players/x").requireProblem(404, "no score")
		c.sendGet("/leaderboards/none/scores").requireProblem(404, "is not defined")
		c.sendGet(arena+"/scores?limit=0").requireProblem(400, "limit")
		c.sendGet(arena+"/scores?period=week").requireProblem(400, "no week periods")
		c.sendGet(arena+"/rank").requireProblem(400, "score: is required")
		c.sendPost(arena+"/friends", `{}`).requireProblem(400, "players: is required")
	})
}

func TestBoardPosts(t *testing.T) {
	withArena(t, func(t *testing.T, c *client) {
		const first = `"player":"cy","score":9007199254740993,"rank":1,"position":1,"previous_rank":3,"changed":true,"total":3,"period":"all"`
		assert.Contains(t, c.sendPost(arena+"/scores", `{"player":"cy","score":9007199254740993,"request_id":"r"}`).body, first)
		assert.Contains(t, c.sendRequest(http.MethodPost, arena+"/scores", `{"player":"cy","score":"9007199254740993"}`, `Idempotency-Key: "r"`).body, first)
		c.sendPost(arena+"/scores", `{"player":"cy","score":1,"request_id":"r"}`).requireProblem(409, "another post")
		c.sendRequest(http.MethodPost, arena+"/scores", `{"player":"cy","score":1,"request_id":"a"}`, "Idempotency-Key: b").requireProblem(400, "must be omitted or equal")
		c.sendPost(arena+"/scores", `{"player":"cy"}`).requireProblem(400, "score: is required")
		c.sendPost(arena+"/scores", `{"player":"cy","score":1.5}`).requireProblem(400, "decimals")
		c.sendPost(arena+"/scores", `{"player":"cy","score":"x"}`).requireProblem(400, `score: "x" is not a number`)

		c.sendPost(arena+"/scores/batch", `{"scores":[{"player":"new","score":1},{"score":1}]}`).requireProblem(400, "scores[1].player")
		var batch struct {
			Results []struct {
				Changed bool
				Error   struct{ Status int }
			}
		}
		for range 2 {
			c.sendRequest(http.MethodPost, arena+"/scores/batch", `{"scores":[{"player":"new","score":1},{"player":"cy","score":1,"request_id":"r"}]}`,
				"Idempotency-Key: k").requireStatus(200).decodeBody(&batch)
			assert.True(t, batch.Results[0].Changed)
			assert.Equal(t, 409, batch.Results[1].Error.Status)
		}

		c.sendPost(arena+"/scores", `{"player":"../a/<b> \"é\"","score":0}`).assertFields(`{"previous_rank":null}`)
		odd := arena + "/players/" + url.PathEscape(`../a/<b> "é"`)
		c.sendGet(odd).requireStatus(200).assertFields(`{"player":"../a/<b> \"é\""}`)
		c.sendDelete(odd+"?period=").requireProblem(400, "period: is empty")
		c.sendDelete(odd).requireStatus(204)
		c.sendGet(odd).requireStatus(404)
	})
}

func TestBoardLifeCycle(t *testing.T) {
	withArena(t, func(_ *testing.T, c *client) {
		const race = "/leaderboards/race"
		defined := c.sendPut(race, `{"columns":[{"name":"points","max":100},{"name":"seconds","order":"ASC","decimals":3}],
			"periods":["season","week"],"timezone":"Asia/Tokyo"}`).requireStatus(201).assertJSON(`{"name":"race","created_at":"2027-03-10T12:00:00Z",
			"columns":[{"name":"points","order":"desc","decimals":0,"max":100},{"name":"seconds","order":"asc","decimals":3}],
			"operator":"best","ranking":"competition","periods":["season","week"],"timezone":"Asia/Tokyo"}`).body
		c.sendPut(race, c.sendGet(race).assertJSON(defined).body).requireStatus(200).assertJSON(defined)
		c.sendPut(arena, `{"order":"asc"}`).requireProblem(409, "columns")
		c.sendPut(arena, defined).requireProblem(400, "name")

		const outcome = `"score":[9,1.5],"rank":1,"position":1,"previous_rank":null,"changed":true,"total":1`
		c.sendPost(race+"/scores", `{"player":"amy","score":[9,"1.5"]}`).requireStatus(200).assertJSON(`{"player":"amy",` + outcome + `,"period":"S1",
			"periods":[{` + outcome + `,"period":"S1"},{` + outcome + `,"period":"2027-W10"}]}`)
		c.sendGet(race + "/rank?score=9,1.4").assertFields(`{"rank":1}`)
		c.sendPost(race+"/seasons", "").requireStatus(201).assertFields(`{"period":"S2","ends_at":null}`)
		c.sendPost(race+"/seasons", `{"closing":"S1"}`).requireProblem(409, "S2")
		c.sendGet(race + "/periods?cursor=" + c.sendGet(race+"/periods?limit=2").getNextCursor()).assertJSON(`{"next_cursor":null,"periods":[
			{"period":"2027-W10","kind":"week","starts_at":"2027-03-08T00:00:00+09:00","ends_at":"2027-03-15T00:00:00+09:00","closed":false,"total":1}]}`)
		c.sendDelete(race + "/periods/S1").requireStatus(204)
		c.sendGet(race + "/scores?period=S1").assertFields(`{"total":0,"closed":true}`)

		c.sendGet("/leaderboards?cursor=" + c.sendGet("/leaderboards?limit=1").getNextCursor()).assertJSON(`{"leaderboards":[` + defined + `],"next_cursor":null}`)
		c.sendDelete(race).requireStatus(204)
		c.sendGet(race).requireStatus(404)
		c.sendGet("/leaderboards?cursor=arena").assertJSON(`{"leaderboards":[],"next_cursor":null}`)
	})
}

func TestBoardExportAndImport(t *testing.T) {
	withArena(t, func(t *testing.T, c *client) {
		file := c.sendGet(arena + "/export").requireStatus(200)
		assert.Equal(t, "attachment; filename=arena.csv", file.header.Get("Content-Disposition"))
		assert.True(t, strings.HasPrefix(file.body, "rank,position,player,score,achieved_at,metadata\n1,1,amy,50,"), file.body)
		c.sendGet(arena+"/export?format=xml").requireProblem(400, "format")

		c.sendPut("/leaderboards/copy", "").requireStatus(201)
		c.sendPost("/leaderboards/copy/import", "player,score\namy,\n").requireProblem(400, "line 2")
		c.sendPost("/leaderboards/copy/import", file.body).requireStatus(200).assertJSON(`{"period":"all","imported":3,"banned":0}`)
		lines := strings.Split(c.sendGet("/leaderboards/copy/export?format=JSONL").body, "\n")
		assert.Equal(t, []string{"{" + amyEntry + "}", "{" + boEntry + "}", "{" + cyEntry + "}", ""}, lines)
	})
}

func TestBoardWatch(t *testing.T) {
	withArena(t, func(t *testing.T, c *client) {
		c.sendGet("/leaderboards/none/watch").requireProblem(404, "is not defined")
		stream := c.openRequest(http.MethodGet, arena+"/watch?limit=1", "")
		defer stream.Body.Close()
		lines := bufio.NewScanner(stream.Body)
		next := func() string {
			for lines.Scan() && len(lines.Text()) <= len(":") {
				continue
			}
			return lines.Text()
		}
		assert.Equal(t, `data: {`+allTime+`,"entries":[{`+amyEntry+`}]}`, next())
		c.sendPost(arena+"/scores", `{"player":"cy","score":60}`).requireStatus(200)
		assert.Contains(t, next(), `"entries":[{"player":"cy","score":60,`)
		c.sendDelete(arena).requireStatus(204)
		assert.Equal(t, "event: end", next())
		assert.Contains(t, next(), `"status":404`)
	})
}

func TestPlayerProfilesBansAndErasure(t *testing.T) {
	withArena(t, func(_ *testing.T, c *client) {
		c.sendGet("/players/bo").requireStatus(404)
		c.sendPut("/players/bo", `{"profile":{"name":"Bo"}}`).requireStatus(200).assertJSON(`{"profile":{"name":"Bo"},"banned":false}`)
		c.sendGet(arena + "/players/bo?profiles=true").assertFields(`{"profile":{"name":"Bo"}}`)
		c.sendPut("/players/bo", `{"profile":7,"banned":true}`).requireProblem(400, "profile")
		c.sendGet(arena + "/players/bo").requireStatus(200)

		c.sendPut("/players/bo", `{"banned":true}`).assertJSON(`{"profile":{"name":"Bo"},"banned":true}`)
		c.sendPut("/players/bo", `{"profile":null}`).assertJSON(`{"profile":null,"banned":true}`)
		c.sendGet(arena + "/players/bo").requireStatus(404)
		c.sendPost(arena+"/scores", `{"player":"bo","score":1}`).requireProblem(403, "banned")
		c.sendPut("/players/bo", `{"banned":false}`).requireStatus(200)
		c.sendPost(arena+"/scores", `{"player":"bo","score":1}`).requireStatus(200)

		c.sendDelete("/players/bo").requireStatus(204)
		c.sendGet(arena + "/scores").assertFields(`{"total":2}`)
	})
}

func TestARestrictedTokenAccessesOnlyItsBoards(t *testing.T) {
	storetest.Each(t, func(t *testing.T, s *storetest.Store) {
		c := startFastHTTP(t, httpapi.Options{Leaderboards: openBoards(t, s), Keyring: newKeyring(t,
			httpapi.Token{Name: "admin", Scopes: []httpapi.Scope{auth.Admin}},
			httpapi.Token{Name: "game", Scopes: []httpapi.Scope{auth.ScoresRead, auth.ScoresWrite}, Leaderboards: []string{"race-*"}},
		)})
		admin, game := c.withToken("admin"), c.withToken("game")
		admin.sendPut(arena, "").requireStatus(201)
		admin.sendPut("/leaderboards/zoo", "").requireStatus(201)
		race := admin.sendPut("/leaderboards/race-1", "").requireStatus(201).body

		game.sendGet("/leaderboards?limit=1").assertJSON(`{"leaderboards":[` + race + `],"next_cursor":null}`)
		game.sendGet(arena + "/scores").requireStatus(403)
		admin.sendPut("/players/amy", `{"profile":{"name":"Amy"}}`).requireStatus(200)
		game.sendPut("/players/amy", `{"profile":{"name":"Eve"}}`).requireProblem(403, "is restricted")
		game.sendPut("/players/amy", `{"profile":null}`).requireStatus(403)
		game.sendGet("/players/amy").assertFields(`{"profile":{"name":"Amy"}}`)
		game.sendPut("/players/amy", `{"banned":true}`).requireStatus(403)
		game.sendDelete("/players/amy").requireStatus(403)
		admin.sendPut("/players/amy", `{"banned":true}`).requireStatus(200)
		game.sendPut("/players/amy", `{"banned":false}`).requireStatus(403)
	})
}
