package scorefile

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/tollboard/tollboard/internal/validation"
	"github.com/tollboard/tollboard/leaderboard/scores"
)

// Format is a file format.
type Format string

// The formats.
const (
	CSV   Format = "csv"   // A header, then one row for each entry. The default.
	JSONL Format = "jsonl" // One JSON object on each line.
)

// ParseFormat returns the format with this name, in any letter case. An empty name is [CSV].
func ParseFormat(name string) (Format, error) {
	format := cmp.Or(Format(strings.ToLower(name)), CSV)
	return format, validation.ValidateValue("format", format, "oneof=csv jsonl")
}

// AppendHeader appends what precedes a file's entries: the header row of [CSV],
// and nothing for [JSONL]. Column names must not need CSV quoting.
func (f Format) AppendHeader(dst []byte, columns []Column) []byte {
	if f == JSONL {
		return dst
	}
	return appendCSVHeader(dst, columns)
}

// AppendEntry appends one entry and a line feed. [Read] restores its player, score, time and metadata.
func (f Format) AppendEntry(dst []byte, e *scores.Entry) []byte {
	if f == JSONL {
		return append(e.AppendFields(append(dst, '{')), "}\n"...)
	}
	return appendCSVRow(dst, e)
}

func appendCSVHeader(dst []byte, columns []Column) []byte {
	dst = append(dst, "rank,position,player,"...)
	for _, c := range columns {
		dst = append(append(dst, c.Name...), ',')
	}
	return append(dst, "achieved_at,metadata\n"...)
}

// appendCSVRow appends the entry as a line of a CSV file.
func appendCSVRow(dst []byte, e *scores.Entry) []byte {
	dst = append(strconv.AppendInt(dst, int64(e.Rank), 10), ',')
	dst = append(strconv.AppendInt(dst, int64(e.Position), 10), ',')
	dst = append(appendCell(dst, escapeCell(e.Player)), ',')
	for i := range e.Score.Len() {
		dst = append(e.Score.Column(i).Append(dst), ',')
	}
	dst = append(e.AchievedAt.AppendFormat(dst, time.RFC3339Nano), ',')
	return append(appendCell(dst, e.Metadata), '\n')
}

func appendCell(dst []byte, text string) []byte {
	if !strings.ContainsAny(text, "\",\r\n") {
		return append(dst, text...)
	}
	return append(append(append(dst, '"'), strings.ReplaceAll(text, `"`, `""`)...), '"')
}
