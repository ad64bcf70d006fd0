package leaderboard

import (
	"cmp"
	"context"
	"encoding/binary"
	"io"
	"reflect"
	"slices"
	"strings"

	"github.com/tollboard/tollboard/leaderboard/lua"
	"github.com/tollboard/tollboard/store"
)

// An import locks the board for one call at a time, and waits for one fsync per batch of
// calls.
const (
	rowsPerCall   = 100
	callsPerBatch = 50
	argsPerRow    = 4
)

// ImportReport is the result of [Service.ImportScores].
type ImportReport struct {
	Period   string `json:"period"`
	Imported int    `json:"imported"`
	// Banned counts the rows of banned players, which are skipped in an open period.
	Banned int `json:"banned"`
	// IgnoredColumns are the CSV columns that match no field of the board.
	IgnoredColumns []string `json:"ignored_columns,omitempty"`
}

// ImportScores loads a file that [ReadFile] accepts into one open or closed period. It
// overwrites the entries of the players in the file, keeps all others, and is idempotent.
// If any line is invalid, it returns [ErrInvalidRequest] and imports nothing. A failure
// after some rows were stored is an [ErrImportInterrupted].
func (s *Service) ImportScores(ctx context.Context, board, period string, file io.Reader) (ImportReport, error) {
	cached, p, err := s.loadBoardAndPeriod(ctx, board, period)
	if err != nil {
		return ImportReport{}, err
	}
	rows := rowBuffer{codec: cached.codec}
	ignored, err := ReadFile(file, cached.Definition, rows.addEntry)
	if err != nil {
		return ImportReport{}, err
	}
	im := importer{service: s, board: cached, period: p, rows: &rows, report: ImportReport{Period: p.ID, IgnoredColumns: ignored}}
	for batch := range slices.Chunk(rows.sortByScore(), rowsPerCall*callsPerBatch) {
		if err = im.importBatch(ctx, batch); err != nil {
			break
		}
	}
	if err != nil && im.report.Imported > 0 {
		// Other error kinds guarantee that nothing has changed.
		err = ErrImportInterrupted.Errorf("the import stopped after %d rows, and can be repeated: %s", im.report.Imported, err.Error())
	}
	return im.report, err
}

// rowBuffer packs a file's rows into less memory than their entries will take in
// the store. A row is its score, player, metadata and timestamp.
type rowBuffer struct {
	codec scoreCodec
	text  strings.Builder
	rows  []packedRow
}

type packedRow struct {
	firstColumn uint64 // Decides most comparisons without reading the text.
	start       int
}

func (r *rowBuffer) addEntry(e Entry) error {
	score, err := r.codec.encodeScore(e.Score, true)
	if err != nil {
		return err
	}
	timestamp := fieldTerminator
	if !e.AchievedAt.IsZero() {
		timestamp = encodeTimestamp(e.AchievedAt.UnixMicro())
	}
	r.rows = append(r.rows, packedRow{binary.BigEndian.Uint64([]byte(score[:columnWidth])), r.text.Len()})
	for _, part := range [...]string{score, e.Player, fieldTerminator, e.Metadata, fieldTerminator, timestamp} {
		r.text.WriteString(part)
	}
	return nil
}

func (r *rowBuffer) getScore(row packedRow) string {
	return r.text.String()[row.start:][:r.codec.getScoreWidth()]
}

func (r *rowBuffer) getFields(row packedRow) (player, score, timestamp, metadata string) {
	score = r.getScore(row)
	player, text, _ := strings.Cut(r.text.String()[row.start+len(score):], fieldTerminator)
	metadata, text, _ = strings.Cut(text, fieldTerminator)
	if !strings.HasPrefix(text, fieldTerminator) {
		timestamp = text[:timestampWidth]
	}
	return player, score, timestamp, metadata
}

// sortByScore sorts the rows in rank order, so that consecutive inserts are adjacent and
// avoid cache misses in the store. The sort is stable.
func (r *rowBuffer) sortByScore() []packedRow {
	slices.SortFunc(r.rows, func(a, b packedRow) int {
		if a.firstColumn != b.firstColumn {
			return cmp.Compare(a.firstColumn, b.firstColumn)
		}
		return cmp.Or(strings.Compare(r.getScore(a), r.getScore(b)), a.start-b.start)
	})
	return r.rows
}

type importer struct {
	service *Service
	board   *cachedBoard
	period  *keyedPeriod
	rows    *rowBuffer
	report  ImportReport
}

// buildArgs returns the import script's arguments for rows, and counts the banned players
// that it skips.
func (im *importer) buildArgs(rows []packedRow) []string {
	args := append(make([]string, 0, 1+len(rows)*argsPerRow), im.period.ID)
	for _, packedRow := range rows {
		player, score, timestamp, metadata := im.rows.getFields(packedRow)
		if !im.period.Closed && im.service.isBanned(player) {
			im.report.Banned++
		} else {
			args = append(args, player, score, timestamp, metadata)
		}
	}
	return args
}

// importBatch imports rows, and retries the calls that fail with errStale.
func (im *importer) importBatch(ctx context.Context, batch []packedRow) error {
	var pending [][]string
	for rows := range slices.Chunk(batch, rowsPerCall) {
		if args := im.buildArgs(rows); len(args) > 1 {
			pending = append(pending, args)
		}
	}
	return im.service.withCachedBoard(ctx, im.board.board, func(cached *cachedBoard) (err error) {
		if cached.generation != im.board.generation || !reflect.DeepEqual(cached.Definition, im.board.Definition) {
			return ErrBoardChanged.Errorf("leaderboard %q was redefined during the import", cached.board)
		}
		calls := make([]store.Call, len(pending))
		for i, args := range pending {
			calls[i] = cached.buildCall(nil, lua.Import, im.period.keys, args...)
		}
		var failed [][]string
		for i, result := range im.service.runBatch(ctx, calls, rowsPerCall) {
			if _, failure := convertNullToStale(result.Value, result.Err); failure != nil {
				failed, err = append(failed, pending[i]), failure
			} else {
				im.report.Imported += len(pending[i]) / argsPerRow
			}
		}
		pending = failed
		return err
	})
}
