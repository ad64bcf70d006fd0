package leaderboard

import "github.com/tollboard/tollboard/store"

// The layout of the keys is a stored format: see docs/leaderboards.md.

var (
	boardNamesKey  = store.Key("i", "boards", "names")
	jobsKey        = store.Key("i", "boards", "chores")
	profilesKey    = store.Key("i", "profiles")
	erasureTimeKey = store.Key("i", "boards", "erased")
)

func getRevisionKey(board string) string { return store.Key("b", board) }
func getStateKey(board string) string    { return store.Key("b", board, "state") }
func getRetiredKey(board string) string  { return store.Key("b", board, "retired") }

// getRepliesKey names a player's reply list. It has no generation, so that an
// erasure finds the replies of deleted generations too.
func getRepliesKey(board, player string) string {
	return store.Key("b", board, "replies", computeDigest(player))
}

// getRepliesMarkerKey names the key that expires with the board's last reply list.
func getRepliesMarkerKey(board string) string { return store.Key("b", board, "replies") }

// generation identifies one instance of a board, from its creation to its deletion.
type generation struct{ board, id string }

func (g generation) getPeriodsKey() string { return store.Key("b", g.board, g.id, "periods") }

func (g generation) getSeasonsKey() string { return store.Key("b", g.board, g.id, "seasons") }

func (g generation) getPlayersKey(period string) string {
	return store.Key("b", g.board, g.id, period, "players")
}

func (g generation) getIdempotencyKey(requestDigest string) string {
	return store.Key("b", g.board, g.id, "receipt", requestDigest)
}

// getScriptKeys returns the KEYS of a script that works on these periods.
func (g generation) getScriptKeys(periods ...string) []string {
	keys := append(make([]string, 0, 2+4*len(periods)), getRevisionKey(g.board), g.getPeriodsKey())
	for _, id := range periods {
		keys = append(keys,
			store.Key("b", g.board, g.id, id, "ranks"),
			g.getPlayersKey(id),
			store.Key("b", g.board, g.id, id, "metadata"),
			store.Key("b", g.board, g.id, id, "distinct"))
	}
	return keys
}
