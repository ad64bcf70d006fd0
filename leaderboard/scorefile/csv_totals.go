package scorefile

import (
	"errors"
	"slices"
	"strings"

	"github.com/tollboard/tollboard/leaderboard/scores"
)

// footerFilter forwards the rows under one header, except a final totals row.
type footerFilter struct {
	reader   *fileReader
	rowCount int
	sum      int64 // Of the first column.

	// footer is a candidate totals row. If another row follows, it is forwarded as a player.
	footer     scores.Entry
	footerLine int
}

var footerLabels = []string{"total", "totals", "grand total", "grand totals", "sum", "summe", "gesamt", "合計"}

func isFooterLabel(cell string) bool {
	cell = strings.TrimSuffix(cell, ":")
	return slices.ContainsFunc(footerLabels, func(label string) bool { return strings.EqualFold(cell, label) })
}

func (t *footerFilter) addRow(line int, e scores.Entry, rowErr error) error {
	if t.footerLine > 0 {
		if err := t.forwardRow(t.footerLine, t.footer, nil); err != nil {
			return err
		}
		t.footerLine = 0
	}
	if rowErr == nil && t.rowCount > 0 && e.AchievedAt.IsZero() && isFooterLabel(e.Player) {
		t.footer, t.footerLine = e, line
		return nil
	}
	return t.forwardRow(line, e, rowErr)
}

func (t *footerFilter) forwardRow(line int, e scores.Entry, rowErr error) error {
	t.rowCount, t.sum = t.rowCount+1, t.sum+t.getFirstColumnUnits(e)
	return t.reader.handleRow(line, e, rowErr)
}

func (t *footerFilter) getFirstColumnUnits(e scores.Entry) int64 {
	units, _ := e.Score.Column(0).ScaleTo(t.reader.schema.Columns[0].Decimals) // The reader reports an invalid score.
	return units
}

// finishTable validates a pending footer, and resets the filter for the next header.
func (t *footerFilter) finishTable() (err error) {
	// After an invalid line the sum is unreliable.
	if t.footerLine > 0 && len(t.reader.lineErrors) == 0 && (t.getFirstColumnUnits(t.footer) != t.sum || t.sum == 0) {
		err = t.reader.handleRow(t.footerLine, t.footer, errors.New("could be a player or a row of totals: move it up, or delete it"))
	}
	*t = footerFilter{reader: t.reader}
	return err
}
