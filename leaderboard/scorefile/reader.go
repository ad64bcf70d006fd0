// Package scorefile reads and writes the scores of one leaderboard period as CSV
// or JSON lines. docs/leaderboard-files.md specifies the accepted input.
package scorefile

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"strings"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tollboard/tollboard/internal/apierror"
	"github.com/tollboard/tollboard/internal/strictjson"
	"github.com/tollboard/tollboard/leaderboard/scores"
)

const (
	// headSize is the number of leading bytes that are searched for the header.
	headSize = 64 << 10
	// maxLineErrors is the number of invalid lines after which reading stops.
	maxLineErrors = 10
)

// Column describes one number of a score.
type Column struct {
	Name string
	// Decimals is the maximum number of decimal places.
	Decimals int
}

// Schema describes the board that a file is read for.
type Schema struct {
	// Columns must hold between 1 and [scores.MaxColumns] columns.
	Columns []Column
	// Zone applies to times without an offset. Nil means UTC.
	Zone *time.Location
	// ValidateEntry, unless it is nil, checks each parsed row and may normalize it.
	// Its error is reported with the row's line number.
	ValidateEntry func(*scores.Entry) error
}

// Read detects the format of file, and calls visit with each valid row as an entry
// without ranks. It returns the names of the CSV columns that it ignored. For
// invalid input the error has the code invalid_request and names up to ten lines;
// visit may have been called by then. An error from visit stops the read.
//
// Rows with equal scores and times are offset by one microsecond each, which
// preserves their order in the file.
func Read(file io.Reader, schema Schema, visit func(scores.Entry) error) (ignored []string, err error) {
	if count := len(schema.Columns); count < 1 || count > scores.MaxColumns {
		return nil, fmt.Errorf("scorefile: Schema.Columns: length must be between 1 and %d, got %d", scores.MaxColumns, count)
	}
	schema.Zone = cmp.Or(schema.Zone, time.UTC)
	r := fileReader{
		schema: schema, visit: visit,
		seed: maphash.MakeSeed(), playerLines: map[uint64]uint32{}, tieCounts: map[uint64]uint32{},
	}

	text := bufio.NewReaderSize(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), headSize)
	head, err := text.Peek(headSize)
	switch start := bytes.TrimSpace(head); {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case bytes.HasPrefix(start, []byte("{")):
		err = r.readJSONL(text)
	default:
		ignored, err = r.readCSV(text, head)
	}
	if len(r.lineErrors) > 0 {
		err = apierror.ErrInvalidRequest.Errorf("%s", strings.Join(r.lineErrors, "; "))
	}
	return ignored, err
}

// fileReader validates the rows of either format.
type fileReader struct {
	schema     Schema
	visit      func(scores.Entry) error
	lineErrors []string

	// The maps are keyed by hashes, to bound the memory for a large file.
	seed        maphash.Seed
	playerLines map[uint64]uint32 // player → line
	tieCounts   map[uint64]uint32 // score and time → rows so far
}

// handleRow passes a valid row to visit, or records its error. A returned error stops the
// read.
func (r *fileReader) handleRow(line int, e scores.Entry, rowErr error) error {
	if rowErr == nil {
		rowErr = r.validateRow(line, &e)
	}
	if rowErr == nil {
		return r.visit(e)
	}
	where := fmt.Sprintf("line %d", line)
	if e.Player != "" {
		where += fmt.Sprintf(" (%.40q)", e.Player)
	}
	if r.lineErrors = append(r.lineErrors, where+": "+rowErr.Error()); len(r.lineErrors) < maxLineErrors {
		return nil
	}
	r.lineErrors = append(r.lineErrors, "later lines were not checked")
	return rowErr
}

func (r *fileReader) validateRow(line int, e *scores.Entry) (err error) {
	if r.schema.ValidateEntry != nil {
		if err := r.schema.ValidateEntry(e); err != nil {
			return err
		}
	}
	if e.Score.Len() != len(r.schema.Columns) {
		return fmt.Errorf("score: column count must be %d, got %d", len(r.schema.Columns), e.Score.Len())
	}
	var units [scores.MaxColumns]int64
	for i, column := range r.schema.Columns {
		if units[i], err = e.Score.Column(i).ScaleTo(column.Decimals); err != nil {
			return fmt.Errorf("%s: %w", column.Name, err)
		}
	}
	player := maphash.String(r.seed, e.Player)
	if first, repeated := r.playerLines[player]; repeated {
		return fmt.Errorf("duplicate player, first on line %d: keep one row for each", first)
	}
	r.playerLines[player] = uint32(line)
	if !e.AchievedAt.IsZero() {
		tieKey := maphash.Comparable(r.seed, units) ^ uint64(e.AchievedAt.UnixMicro())
		e.AchievedAt = e.AchievedAt.Add(time.Duration(r.tieCounts[tieKey]) * time.Microsecond)
		r.tieCounts[tieKey]++
	}
	return nil
}

func (r *fileReader) readJSONL(text io.Reader) error {
	lines := bufio.NewScanner(text)
	line := 1
	for ; lines.Scan(); line++ {
		if len(bytes.TrimSpace(lines.Bytes())) == 0 {
			continue
		}
		var row struct {
			Player     string         `json:"player"`
			Score      scores.Score   `json:"score"`
			AchievedAt jsontext.Value `json:"achieved_at"`
			Metadata   jsontext.Value `json:"metadata"`
			// Exports include these derived fields, which are ignored.
			Rank     int `json:"rank"`
			Position int `json:"position"`
		}
		rowErr := strictjson.Unmarshal(lines.Bytes(), &row)
		e := scores.Entry{Player: row.Player, Score: row.Score, Metadata: string(row.Metadata)}
		if rowErr == nil && row.AchievedAt.Kind() != 'n' {
			e.AchievedAt, rowErr = parseTime(strings.Trim(string(row.AchievedAt), `"`), r.schema.Zone)
		}
		if err := r.handleRow(line, e, rowErr); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return r.handleRow(line, scores.Entry{}, errors.New("is longer than 64 KiB: write one object on each line"))
	}
	return lines.Err()
}
