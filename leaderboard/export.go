package leaderboard

import (
	"context"
	"hash/maphash"
	"io"
	"slices"
	"strconv"

	"github.com/tollboard/tollboard/leaderboard/scorefile"
)

// Format is a file format of [Service.ExportScores].
type Format = scorefile.Format

// The formats.
const (
	CSV   = scorefile.CSV
	JSONL = scorefile.JSONL
)

// ExportScores writes one period to w in rank order, one page at a time. Importing the
// file restores the same scores, times and order of ties. It returns [ErrBoardChanged] if
// the board is deleted during the export.
//
// Concurrent posts are allowed. Each player is still written exactly once: players who
// moved ahead of the page being read are written at the end.
func (s *Service) ExportScores(ctx context.Context, w io.Writer, board, period string, format Format) error {
	format, err := scorefile.ParseFormat(string(format))
	if err != nil {
		return err
	}
	cached, p, err := s.loadBoardAndPeriod(ctx, board, period)
	if err != nil {
		return err
	}
	out := exporter{w: w, format: format, lines: format.AppendHeader(nil, cached.Definition.getFileColumns()), seed: maphash.MakeSeed()}
	for q := (Query{Period: p.ID, Limit: MaxPageSize}); ; {
		page, err := s.Page(ctx, board, q)
		if err != nil {
			return err
		}
		if out.written == nil {
			out.written = make(map[uint64]struct{}, page.Total)
		}
		if err := out.writeEntries(page.Entries); err != nil {
			return err
		}
		if q.Cursor = page.Next; q.Cursor == "" {
			break
		}
	}
	if !p.Closed {
		if err := s.exportMissedPlayers(ctx, &out, cached, p.ID); err != nil {
			return err
		}
	}
	now, err := s.loadBoard(ctx, board)
	if err == nil && now.generation != cached.generation {
		err = ErrBoardChanged.Errorf("leaderboard %q was deleted during the export", board)
	}
	return err
}

// exportMissedPlayers scans the players hash, whose order does not depend on scores.
func (s *Service) exportMissedPlayers(ctx context.Context, out *exporter, cached *cachedBoard, period string) error {
	for cursor := "0"; ; {
		scan, err := s.runCommand(ctx, readCommandScript, cached.getPlayersKey(period), "HSCAN", cursor, "COUNT", strconv.Itoa(MaxPageSize))
		if err != nil {
			return err
		}
		for pair := range slices.Chunk(scan.Items[1].Items, 2) {
			if out.isWritten(pair[0].Text) {
				continue
			}
			found, err := s.lookupPlayers(ctx, cached.board, period, pair[0].Text)
			if err != nil {
				return err
			}
			if entry, ok := found.getEntry(0, pair[0].Text); ok {
				if err := out.writeEntries([]Entry{entry}); err != nil {
					return err
				}
			}
		}
		if cursor = scan.Items[0].Text; cursor == "0" {
			return nil
		}
	}
}

// exporter writes each player once.
type exporter struct {
	w      io.Writer
	format Format
	// lines buffers the output of the next write.
	lines []byte

	seed    maphash.Seed
	written map[uint64]struct{} // Hashes of players.
}

func (x *exporter) isWritten(player string) bool {
	_, written := x.written[maphash.String(x.seed, player)]
	return written
}

// writeEntries writes the entries whose players have not been written.
func (x *exporter) writeEntries(entries []Entry) error {
	// A separate loop lets the CPU overlap the cache misses of the set.
	unwritten := make([]*Entry, 0, len(entries))
	for i := range entries {
		before := len(x.written)
		if x.written[maphash.String(x.seed, entries[i].Player)] = struct{}{}; len(x.written) > before {
			unwritten = append(unwritten, &entries[i])
		}
	}
	for _, e := range unwritten {
		x.lines = x.format.AppendEntry(x.lines, e)
	}
	_, err := x.w.Write(x.lines)
	x.lines = x.lines[:0]
	return err
}
