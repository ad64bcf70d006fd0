package httpapi

import (
	"bytes"
	"encoding/json/jsontext"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/internal/number"
	"github.com/tollboard/tollboard/internal/strictjson"
)

// stringPageSize is the number of bytes in one page of a string.
const stringPageSize = 1 << 20

// valueType is how /keys reads and writes one of the five types.
type valueType struct {
	// lengthCommand and writeCommand are command names.
	lengthCommand, writeCommand string
	// buildReadCommand returns the command that fetches a page.
	buildReadCommand func(valuePage) []string
	// renderPage turns its reply into JSON and the next cursor, zero at the end.
	renderPage func(valuePage, reply.Value) (jsontext.Value, uint64)
	// parseValue returns the arguments for writeCommand.
	parseValue func(jsontext.Value) ([]string, error)
}

// valuePage is a part of a value. Its cursor is an offset, or that of a scan.
type valuePage struct {
	key            string
	cursor, length uint64
	limit          int
}

var valueTypes = map[string]valueType{
	"string": {"STRLEN", "SET", buildStringCommand, renderString, parseString},
	"list":   {"LLEN", "RPUSH", newRangeCommandBuilder("LRANGE"), renderList, parseItems},
	"set":    {"SCARD", "SADD", newScanCommandBuilder("SSCAN"), renderSet, parseItems},
	"hash":   {"HLEN", "HSET", newScanCommandBuilder("HSCAN"), renderHash, parseHash},
	"zset":   {"ZCARD", "ZADD", newRangeCommandBuilder("ZRANGE", "WITHSCORES"), renderSortedSet, parseSortedSet},
}

func buildStringCommand(p valuePage) []string {
	p.limit = stringPageSize + 1 // One extra byte shows whether the page ends inside a character.
	return newRangeCommandBuilder("GETRANGE")(p)
}

func newRangeCommandBuilder(command string, options ...string) func(valuePage) []string {
	return func(p valuePage) []string {
		last := p.cursor + uint64(p.limit) - 1
		return append([]string{command, p.key, strconv.FormatUint(p.cursor, 10), strconv.FormatUint(last, 10)}, options...)
	}
}

func newScanCommandBuilder(command string) func(valuePage) []string {
	return func(p valuePage) []string {
		return []string{command, p.key, strconv.FormatUint(p.cursor, 10), "COUNT", strconv.Itoa(p.limit)}
	}
}

// getNextCursor returns the cursor that follows n items at an offset.
func (p valuePage) getNextCursor(n int) uint64 {
	if next := p.cursor + uint64(n); next < p.length {
		return next
	}
	return 0
}

func splitScanReply(v reply.Value) (items reply.Value, next uint64) {
	next, _ = strconv.ParseUint(v.Items[0].Text, 10, 64)
	return v.Items[1], next
}

func renderString(p valuePage, v reply.Value) (jsontext.Value, uint64) {
	end := min(len(v.Text), stringPageSize)
	for end < len(v.Text) && end > stringPageSize-utf8.UTFMax && !utf8.RuneStart(v.Text[end]) {
		end--
	}
	return appendBinaryString(nil, v.Text[:end]), p.getNextCursor(end)
}

func renderList(p valuePage, v reply.Value) (jsontext.Value, uint64) {
	return appendValue(nil, v, appendBinaryString), p.getNextCursor(len(v.Items))
}

func renderSet(_ valuePage, v reply.Value) (jsontext.Value, uint64) {
	members, next := splitScanReply(v)
	slices.SortFunc(members.Items, func(a, b reply.Value) int { return strings.Compare(a.Text, b.Text) })
	return appendValue(nil, members, appendBinaryString), next
}

// renderHash returns an object, or pairs if a field cannot be a JSON name.
func renderHash(_ valuePage, v reply.Value) (jsontext.Value, uint64) {
	flat, next := splitScanReply(v)
	pairs := slices.SortedFunc(slices.Chunk(flat.Items, 2), func(a, b []reply.Value) int { return strings.Compare(a[0].Text, b[0].Text) })
	pairs = slices.CompactFunc(pairs, func(a, b []reply.Value) bool { return a[0].Text == b[0].Text }) // A scan may return duplicates.
	containerFormat, itemFormat := "{%s}", "%s:%s"
	if slices.ContainsFunc(pairs, func(pair []reply.Value) bool { return !utf8.ValidString(pair[0].Text) }) {
		containerFormat, itemFormat = "[%s]", "[%s,%s]"
	}
	var items [][]byte
	for _, pair := range pairs {
		items = append(items, fmt.Appendf(nil, itemFormat, appendBinaryString(nil, pair[0].Text), appendBinaryString(nil, pair[1].Text)))
	}
	return fmt.Appendf(nil, containerFormat, bytes.Join(items, []byte(","))), next
}

func renderSortedSet(p valuePage, v reply.Value) (jsontext.Value, uint64) {
	var items [][]byte
	for pair := range slices.Chunk(v.Items, 2) {
		score := pair[1].Text
		if strings.HasSuffix(score, "inf") {
			score = strconv.Quote(score)
		}
		items = append(items, fmt.Appendf(nil, `{"member":%s,"score":%s}`, appendBinaryString(nil, pair[0].Text), score))
	}
	return fmt.Appendf(nil, "[%s]", bytes.Join(items, []byte(","))), p.getNextCursor(len(items))
}

func parseString(value jsontext.Value) ([]string, error) {
	var text binaryString
	err := strictjson.Unmarshal(value, &text)
	return []string{string(text)}, err
}

func parseItems(value jsontext.Value) ([]string, error) {
	var items []binaryString
	err := strictjson.Unmarshal(value, &items)
	return appendArguments(nil, items), err
}

func parseHash(value jsontext.Value) (flat []string, err error) {
	if value.Kind() == '[' {
		var pairs [][2]binaryString
		err = strictjson.Unmarshal(value, &pairs)
		for _, pair := range pairs {
			flat = appendArguments(flat, pair[:])
		}
		return flat, err
	}
	var fields map[string]binaryString
	err = strictjson.Unmarshal(value, &fields)
	for _, field := range slices.Sorted(maps.Keys(fields)) {
		flat = append(flat, field, string(fields[field]))
	}
	return flat, err
}

// parseSortedSet accepts a list of entries, or an object from member to score.
func parseSortedSet(value jsontext.Value) (flat []string, err error) {
	if value.Kind() == '[' {
		var entries []struct {
			Member *binaryString `json:"member"`
			Score  binaryString  `json:"score"`
		}
		if err := strictjson.Unmarshal(value, &entries); err != nil {
			return nil, err
		}
		for i, entry := range entries {
			if entry.Member == nil {
				return nil, fmt.Errorf("entry %d has no member", i)
			}
			flat = append(flat, string(*entry.Member), string(entry.Score))
		}
	} else if flat, err = parseHash(value); err != nil {
		return nil, err
	}
	for pair := range slices.Chunk(flat, 2) {
		member := pair[0]
		score, ok := number.ParseFloat(pair[1])
		if !ok {
			return nil, fmt.Errorf(`the score of %.100q must be a number, "inf" or "-inf"`, member)
		}
		pair[0], pair[1] = string(number.AppendFloat(nil, score)), member
	}
	return flat, nil
}
