package leaderboard

import (
	"encoding/binary"
	"math"
	"time"

	"github.com/tollboard/tollboard/leaderboard/scores"
)

// A period's order is the byte order of its members, best first:
//
//	| column: 8 bytes | … | timestamp: 7 bytes | player |
//	|<------ score ------>|
//	|<---------------- entry ----------------->|
//
// All is big-endian. A column is its count of units with the sign bit flipped,
// and then, if higher is better, every bit. The timestamp is the microsecond in
// which the score was reached.
const (
	columnWidth    = 8
	timestampWidth = 7
)

// fieldTerminator is a byte that never occurs in UTF-8 or at the start of a timestamp.
const fieldTerminator = "\xff"

// scoreCodec encodes and decodes the scores of one board.
type scoreCodec []columnCodec

type columnCodec struct {
	*Column
	xorMask   uint64
	low, high int64
}

// newScoreCodec returns the codec for the columns of a normalized definition.
func newScoreCodec(columns []Column) scoreCodec {
	l := make(scoreCodec, len(columns))
	for i := range columns {
		c := &l[i]
		c.Column, c.xorMask = &columns[i], math.MaxInt64
		if c.Order == Ascending {
			c.xorMask = ^c.xorMask
		}
		c.low, c.high, _ = c.getBounds()
	}
	return l
}

func (l scoreCodec) getScoreWidth() int { return columnWidth * len(l) }

// encodeScore returns a score's bytes. Column bounds apply to stored values, so
// checkBounds is false for an increment or a preview.
func (l scoreCodec) encodeScore(score Score, checkBounds bool) (string, error) {
	switch {
	case score.Len() == 0:
		return "", ErrInvalidRequest.Errorf("score: is required")
	case score.Len() != len(l):
		return "", ErrInvalidRequest.Errorf("score: column count must be %d, got %d", len(l), score.Len())
	}
	var buf [MaxColumns * columnWidth]byte
	for i := range l {
		c := &l[i]
		units, err := score.Column(i).ScaleTo(c.Decimals)
		if err != nil {
			return "", ErrInvalidRequest.Errorf("%s: %w", c.Name, err)
		}
		if checkBounds && (units < c.low || units > c.high) {
			return "", ErrInvalidRequest.Errorf("%s: must be %s, got %s", c.Name, c.describeBounds(), score.Column(i))
		}
		binary.BigEndian.PutUint64(buf[i*columnWidth:], uint64(units)^c.xorMask)
	}
	return string(buf[:l.getScoreWidth()]), nil
}

func (c *columnCodec) describeBounds() string {
	return "between " + scores.NewDecimal(c.low, c.Decimals).String() + " and " + scores.NewDecimal(c.high, c.Decimals).String()
}

// decodeScore reads the score that starts a member or an entry.
func (l scoreCodec) decodeScore(member string) (score Score) {
	for i := range l {
		bits := binary.BigEndian.Uint64([]byte(member[i*columnWidth:][:columnWidth]))
		score.AppendColumn(scores.NewDecimal(int64(bits^l[i].xorMask), l[i].Decimals))
	}
	return score
}

// decodeTimestamp reads the timestamp of a member or an entry.
func (l scoreCodec) decodeTimestamp(member string) time.Time {
	bits := binary.BigEndian.Uint64([]byte(member[l.getScoreWidth()-1:][:1+timestampWidth]))
	return time.UnixMicro(int64(bits << 8 >> 8)).UTC()
}

func encodeTimestamp(micros int64) string {
	return string(binary.BigEndian.AppendUint64(nil, uint64(micros))[1:])
}

// encodeAddBounds gives the post script each column's zero and bounds.
func (l scoreCodec) encodeAddBounds() string {
	var rule []byte
	for _, c := range l {
		low, high := uint64(c.low)^c.xorMask, uint64(c.high)^c.xorMask
		for _, bits := range []uint64{c.xorMask, min(low, high), max(low, high)} {
			rule = binary.BigEndian.AppendUint64(rule, bits)
		}
	}
	return string(rule)
}

// decodeCounter reads the i-th of the 32-bit counts that start a script's reply.
func decodeCounter(packed string, i int) int {
	return int(binary.BigEndian.Uint32([]byte(packed[4*i:][:4])))
}
