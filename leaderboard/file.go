package leaderboard

import (
	"io"

	"github.com/tollboard/tollboard/internal/calendar"
	"github.com/tollboard/tollboard/leaderboard/scorefile"
)

// ReadFile is [scorefile.Read] for a board with definition d. It also checks each
// row against the column bounds and the constraints of a [Post].
func ReadFile(file io.Reader, d Definition, visit func(Entry) error) (ignored []string, err error) {
	if d, err = d.validateAndNormalize(); err != nil {
		return nil, err
	}
	zone, err := calendar.LoadZone(d.Timezone)
	if err != nil {
		return nil, err
	}
	codec := newScoreCodec(d.Columns)
	validateEntry := func(e *Entry) error {
		post := Post{Player: e.Player, Metadata: e.Metadata}
		if err := post.validateAndNormalize(); err != nil {
			return err
		}
		e.Metadata = post.Metadata
		_, err := codec.encodeScore(e.Score, true)
		return err
	}
	return scorefile.Read(file, scorefile.Schema{Columns: d.getFileColumns(), Zone: zone, ValidateEntry: validateEntry}, visit)
}

func (d Definition) getFileColumns() []scorefile.Column {
	columns := make([]scorefile.Column, len(d.Columns))
	for i, c := range d.Columns {
		columns[i] = scorefile.Column{Name: c.Name, Decimals: c.Decimals}
	}
	return columns
}
