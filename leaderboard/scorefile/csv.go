package scorefile

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tollboard/tollboard/leaderboard/scores"
)

func newCSVReader(text io.Reader, separator rune) *csv.Reader {
	rows := csv.NewReader(text)
	rows.Comma, rows.FieldsPerRecord, rows.ReuseRecord = separator, -1, true
	rows.TrimLeadingSpace = separator != '\t'
	return rows
}

// readCSV reads text, which begins with head.
func (r *fileReader) readCSV(text io.Reader, head []byte) (ignored []string, err error) {
	if !bytes.Contains(head, []byte("\n")) { // Excel's "CSV (Macintosh)".
		head = bytes.ReplaceAll(head, []byte("\r"), []byte("\n"))
		text = carriageReturnReader{text}
	}
	h, err := findHeader(head, r.schema.Columns)
	if len(head) > 0 && !bytes.Contains(head, []byte("\n")) && (err != nil || len(h.ignored) > 0) {
		err = fmt.Errorf("%w. It is all on one line: if curl -d stripped its line ends, use --data-binary", newMissingHeaderError(r.schema.Columns))
	}
	if err == nil {
		err = r.checkTitles(&h, head[:h.offset])
	}
	if err == nil {
		_, err = io.CopyN(io.Discard, text, int64(h.offset))
	}
	body := footerFilter{reader: r}
	for rows := newCSVReader(text, h.separator); err == nil; {
		cells, readErr := rows.Read()
		switch malformed, ok := errors.AsType[*csv.ParseError](readErr); {
		case ok:
			err = body.addRow(h.line+malformed.StartLine, scores.Entry{}, fmt.Errorf("%w: put the cell in quotes, and double those inside it", malformed.Err))
		case errors.Is(readErr, io.EOF):
			return h.ignored, body.finishTable()
		case readErr != nil:
			err = readErr
		case slices.Equal(cells, h.cells): // Joined files repeat their header.
			err = body.finishTable()
		case !isBlankRow(cells):
			line, _ := rows.FieldPos(0)
			e, rowErr := r.parseCSVRow(&h, cells)
			err = body.addRow(h.line+line, e, rowErr)
		}
	}
	return nil, err
}

// checkTitles rejects score rows above the header, which result from sorting a file with
// its header.
func (r *fileReader) checkTitles(h *csvHeader, titles []byte) error {
	line := 0
	for title := range bytes.Lines(titles) {
		line++
		cells, _ := newCSVReader(bytes.NewReader(title), h.separator).Read()
		if e, err := r.parseCSVRow(h, cells); err == nil && e.Player != "" {
			return r.handleRow(line, e, fmt.Errorf("parses as a score but is above the header, line %d: move the header up, or delete this title", h.line))
		}
	}
	return nil
}

// carriageReturnReader reads each carriage return as a line feed.
type carriageReturnReader struct{ io.Reader }

func (r carriageReturnReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), []byte("\n")))
	return n, err
}

func isBlankRow(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return strings.TrimSpace(cell) != "" })
}

func (r *fileReader) parseCSVRow(h *csvHeader, cells []string) (e scores.Entry, err error) {
	cell := func(index int) string {
		if index < 0 || index >= len(cells) {
			return ""
		}
		return cells[index]
	}
	e.Player, e.Metadata = unescapeCell(cell(h.playerIndex)), strings.TrimSpace(cell(h.metadataIndex))
	if !utf8.ValidString(e.Player) {
		return e, errors.New(`is not UTF-8: save the file as "CSV UTF-8"`)
	}
	if isRoundedNumber(strings.TrimSpace(cell(h.playerIndex))) {
		return e, newRoundedNumberError(e.Player)
	}
	if !isBlankRow(cells[min(len(h.cells), len(cells)):]) {
		return e, fmt.Errorf("has more cells than the header: put quotes around any that holds %q", h.separator)
	}
	for i, index := range h.scoreIndexes {
		number, err := parseNumber(cell(index), h.separator, r.schema.Columns[i].Decimals)
		if err != nil {
			return e, fmt.Errorf("%s: %w", r.schema.Columns[i].Name, err)
		}
		e.Score.AppendColumn(number)
	}
	e.AchievedAt, err = parseTime(cell(h.achievedAtIndex), r.schema.Zone)
	return e, err
}
