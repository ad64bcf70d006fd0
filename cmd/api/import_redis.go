package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/valkey-io/valkey-go"

	"github.com/tollboard/tollboard/leaderboard"
)

// dumpSortedSet writes a sorted set on a Redis server as JSON lines. It scans,
// because reading by rank would miss players who move meanwhile.
func (c *importCommand) dumpSortedSet(ctx context.Context, term terminal, d leaderboard.Definition, w io.Writer) error {
	if len(d.Columns) != 1 {
		return fmt.Errorf("a sorted set has one number for each player, but the board has %d columns", len(d.Columns))
	}
	options, err := valkey.ParseURL(c.Source)
	if err != nil { // The parser's message would expose the password.
		return errors.New("the source must be a file, or a URL such as redis://user:password@host:6379/0")
	}
	options.DisableCache = true
	client, err := valkey.NewClient(options)
	if err != nil {
		return fmt.Errorf("connecting to Redis: %w", err)
	}
	defer client.Close()

	size, err := client.Do(ctx, client.B().Zcard().Key(c.Key).Build()).AsInt64()
	if err == nil && size == 0 {
		err = errors.New("there is no such key")
	}
	if err != nil {
		return fmt.Errorf("--key %q: %w", c.Key, err)
	}
	bar := term.newProgressBar("copying", size)
	defer bar.Close()

	seen := map[string]bool{} // ZSCAN may return a member twice.
	for cursor := uint64(0); ; {
		scan, err := client.Do(ctx, client.B().Zscan().Key(c.Key).Cursor(cursor).Count(1000).Build()).AsScanEntry()
		if err != nil {
			return err
		}
		var lines []byte
		for pair := range slices.Chunk(scan.Elements, 2) {
			entry, err := c.parseSortedSetEntry(pair[0], pair[1], d.Columns[0].Decimals)
			if err != nil {
				return fmt.Errorf("member %q: %w", pair[0], err)
			}
			if !seen[entry.Player] {
				seen[entry.Player], lines = true, leaderboard.JSONL.AppendEntry(lines, &entry)
			}
		}
		if _, err := w.Write(lines); err != nil {
			return err
		}
		_ = bar.Set(min(len(seen), int(size)))
		if cursor = scan.Cursor; cursor == 0 {
			return nil
		}
	}
}

func (c *importCommand) parseSortedSetEntry(member, score string, decimals int) (e leaderboard.Entry, err error) {
	if !utf8.ValidString(member) {
		return e, errors.New("player: must be valid UTF-8")
	}
	value, err := strconv.ParseFloat(score, 64)
	if err != nil {
		return e, err
	}
	switch {
	case value == math.Trunc(value):
		decimals = 0 // Every digit, where the shortest representation would end in zeros.
	case !c.Round:
		decimals = -1 // The shortest representation: older servers send 0.1 as 0.10000000000000001.
	}
	e.Player = member
	e.Score, err = leaderboard.ParseScore(strconv.FormatFloat(value, 'f', decimals, 64))
	return e, err
}
