package scorefile

import (
	"bytes"
	"slices"
	"strings"

	"github.com/tollboard/tollboard/internal/apierror"
)

// The fields that a file holds beside the board's columns.
const (
	playerField   = "player"
	achievedField = "achievedat"
	metadataField = "metadata"
	rankField     = "rank"
	positionField = "position"
)

var nameSeparators = strings.NewReplacer(" ", "", "\u00a0", "", "_", "", "-", "")

// IsReservedName reports whether a score column with this name would collide with a field of every entry.
func IsReservedName(name string) bool {
	return slices.Contains([]string{playerField, achievedField, metadataField, rankField, positionField}, NormalizeName(name))
}

// NormalizeName returns the form in which column names are compared: lowercase and
// without separators, so that "Achieved At" matches achieved_at.
func NormalizeName(heading string) string {
	return nameSeparators.Replace(strings.ToLower(strings.TrimSpace(heading)))
}

// csvHeader describes the layout of a CSV file. The index of an absent column is -1.
type csvHeader struct {
	separator    rune
	line, offset int // The lines and bytes before the first row.
	cells        []string

	playerIndex, achievedAtIndex, metadataIndex int
	scoreIndexes                                []int
	ignored                                     []string
}

// findHeader returns the first line that names the player and score columns with any
// supported separator. It skips titles and Excel's "sep=" line.
func findHeader(head []byte, columns []Column) (h csvHeader, err error) {
	for line := range bytes.Lines(head) {
		h.line, h.offset = h.line+1, h.offset+len(line)
		for _, h.separator = range ",;\t|" {
			h.cells, _ = newCSVReader(bytes.NewReader(line), h.separator).Read()
			if found, err := h.matchColumns(columns); found {
				return h, err
			}
		}
	}
	return h, newMissingHeaderError(columns)
}

func newMissingHeaderError(columns []Column) error {
	names := []string{"player"}
	for _, c := range columns {
		names = append(names, c.Name)
	}
	return apierror.ErrInvalidRequest.Errorf("no header was found: the file must be JSON lines, or CSV in UTF-8 with a row that names the columns %s", strings.Join(names, ","))
}

func (h *csvHeader) matchColumns(columns []Column) (found bool, err error) {
	names := make([]string, len(h.cells))
	for i, cell := range h.cells {
		names[i] = NormalizeName(cell)
	}
	takeColumnIndex := func(name string) int {
		index := slices.Index(names, name)
		if index >= 0 {
			if names[index] = ""; slices.Contains(names, name) {
				err = apierror.ErrInvalidRequest.Errorf("line %d: the column %q appears twice", h.line, h.cells[index])
			}
		}
		return index
	}
	h.playerIndex, h.achievedAtIndex, h.metadataIndex, h.scoreIndexes = takeColumnIndex(playerField), takeColumnIndex(achievedField), takeColumnIndex(metadataField), nil
	for _, c := range columns {
		index := takeColumnIndex(NormalizeName(c.Name))
		if index < 0 && len(columns) == 1 {
			index = takeColumnIndex("score")
		}
		h.scoreIndexes = append(h.scoreIndexes, index)
	}
	h.ignored = nil
	for i, name := range names {
		if name != "" && name != rankField && name != positionField {
			h.ignored = append(h.ignored, strings.ToValidUTF8(h.cells[i], "?"))
		}
	}
	return h.playerIndex >= 0 && !slices.Contains(h.scoreIndexes, -1), err
}
