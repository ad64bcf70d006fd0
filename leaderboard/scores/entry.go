package scores

import (
	"encoding/json/jsontext"
	"strconv"
	"time"
)

// Entry is one player's score and rank in a period.
type Entry struct {
	Player string
	Score  Score
	// Rank follows the board's ranking. Position is always the ordinal: ties are
	// ordered by AchievedAt. Both start at 1.
	Rank, Position int
	AchievedAt     time.Time
	// Metadata and Profile are JSON, or empty.
	Metadata, Profile string
}

// AppendFields appends the entry as the members of a JSON object, without the
// braces, so that a caller can add its own.
func (e *Entry) AppendFields(dst []byte) []byte {
	dst, _ = jsontext.AppendQuote(append(dst, `"player":`...), e.Player) // Players are UTF-8.
	dst = e.Score.Append(append(dst, `,"score":`...))
	dst = strconv.AppendInt(append(dst, `,"rank":`...), int64(e.Rank), 10)
	dst = strconv.AppendInt(append(dst, `,"position":`...), int64(e.Position), 10)
	if !e.AchievedAt.IsZero() {
		dst = append(e.AchievedAt.AppendFormat(append(dst, `,"achieved_at":"`...), time.RFC3339Nano), '"')
	}
	if e.Metadata == "" {
		dst = append(dst, `,"metadata":null`...)
	} else {
		dst = append(append(dst, `,"metadata":`...), e.Metadata...)
	}
	if e.Profile != "" {
		dst = append(append(dst, `,"profile":`...), e.Profile...)
	}
	return dst
}
