package leaderboard

import "github.com/tollboard/tollboard/leaderboard/scores"

// The bounds of a score.
const (
	MaxColumns  = scores.MaxColumns
	MaxDecimals = scores.MaxDecimals
)

type (
	// Decimal is an exact decimal number.
	Decimal = scores.Decimal
	// Score holds one [Decimal] for each column of a board.
	Score = scores.Score
	// Entry is one player's score and rank in a period.
	Entry = scores.Entry
)

// Points returns a score of one integer.
func Points(n int64) Score { return scores.Points(n) }

// ParseScore parses the text of each column, without rounding. It returns
// [ErrInvalidRequest] for an invalid number or more than [MaxColumns].
func ParseScore(columns ...string) (Score, error) { return scores.ParseScore(columns...) }

// ParseDecimal parses a number such as 120, -0.25 or 1e6, without rounding.
func ParseDecimal(text string) (Decimal, error) { return scores.ParseDecimal(text) }
