package leaderboard

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tollboard/tollboard/internal/calendar"
	"github.com/tollboard/tollboard/internal/validation"
	"github.com/tollboard/tollboard/leaderboard/scorefile"
)

// Order is the sort direction of a column.
type Order string

// The orders.
const (
	Descending Order = "desc" // Higher is better.
	Ascending  Order = "asc"  // Lower is better.
)

// Operator determines how a post combines with the player's stored score.
type Operator string

// The operators.
const (
	Best Operator = "best" // Keeps the better score, comparing all columns in order.
	Set  Operator = "set"  // Replaces it.
	Add  Operator = "add"  // Adds to it, column by column.
)

// Ranking determines the ranks of equal scores.
type Ranking string

// The rankings.
const (
	Competition Ranking = "competition" // 1, 1, 3
	Dense       Ranking = "dense"       // 1, 1, 2
	Ordinal     Ranking = "ordinal"     // 1, 2, 3
)

// Kind is a series of periods.
type Kind string

// The kinds of period.
const (
	All    Kind = "all"
	Hour        = Kind(calendar.Hour)
	Day         = Kind(calendar.Day)
	Week        = Kind(calendar.Week)
	Month       = Kind(calendar.Month)
	Year        = Kind(calendar.Year)
	Season Kind = "season"
)

var periodKinds = []Kind{All, Hour, Day, Week, Month, Year, Season}

// MaxKeepPeriods bounds [Definition.KeepPeriods].
const MaxKeepPeriods = 100_000

// Definition describes a board. The zero Definition is an all-time board that keeps each
// player's highest integer score.
type Definition struct {
	Columns []Column `json:"columns,omitzero" validate:"max=5,dive"`
	// Order and Decimals describe a single column. They are mutually exclusive with Columns.
	Order    Order `json:"order,omitzero" validate:"omitempty,oneof=desc asc"`
	Decimals int   `json:"decimals,omitzero" validate:"min=0,max=18"`

	Operator Operator `json:"operator,omitzero" validate:"oneof=best set add"`
	Ranking  Ranking  `json:"ranking,omitzero" validate:"oneof=competition dense ordinal"`
	// Periods are all updated by each post. Reads default to the first.
	Periods  []Kind `json:"periods,omitzero" validate:"unique,dive,oneof=all hour day week month year season"`
	Timezone string `json:"timezone,omitzero" validate:"board_timezone"`
	// KeepPeriods is how many past periods of each kind are retained in addition to the
	// current one. Zero retains all.
	KeepPeriods int `json:"keep_periods,omitzero" validate:"min=0,max=100000"`
}

// Column is one number of a score. Later columns break ties in earlier ones.
type Column struct {
	Name     string `json:"name" validate:"max=64,column_name"`
	Order    Order  `json:"order" validate:"oneof=desc asc"`
	Decimals int    `json:"decimals" validate:"min=0,max=18"`
	// Min and Max bound the stored value.
	Min *Decimal `json:"min,omitzero"`
	Max *Decimal `json:"max,omitzero"`
}

// Validate returns an [ErrInvalidRequest] that names the first invalid field, or nil.
func (d Definition) Validate() error {
	_, err := d.validateAndNormalize()
	return err
}

// validateAndNormalize returns a validated copy of d with all defaults applied.
func (d Definition) validateAndNormalize() (Definition, error) {
	d.applyDefaults()
	if err := validation.ValidateStruct(d); err != nil {
		return Definition{}, err
	}
	if len(d.Columns) == 0 {
		d.Columns = []Column{{Name: "score", Order: cmp.Or(d.Order, Descending), Decimals: d.Decimals}}
		d.Order, d.Decimals = "", 0
	}
	if err := d.validateColumns(); err != nil {
		return Definition{}, err
	}
	zone, err := calendar.LoadZone(d.Timezone)
	if err != nil {
		return Definition{}, err
	}
	d.Timezone = zone.String()
	return d, nil
}

// applyDefaults fills in empty fields and lowercases enum values. It clones the slices first.
func (d *Definition) applyDefaults() {
	d.Order, d.Operator, d.Ranking = normalizeEnum(d.Order, ""), normalizeEnum(d.Operator, Best), normalizeEnum(d.Ranking, Competition)
	if d.Periods = slices.Clone(d.Periods); len(d.Periods) == 0 {
		d.Periods = []Kind{All}
	}
	for i, kind := range d.Periods {
		d.Periods[i] = normalizeEnum(kind, All)
	}
	d.Columns = slices.Clone(d.Columns)
	for i := range d.Columns {
		c, defaultName := &d.Columns[i], "score"
		if i > 0 {
			defaultName += strconv.Itoa(i + 1)
		}
		c.Name, c.Order = cmp.Or(c.Name, defaultName), normalizeEnum(c.Order, Descending)
	}
}

func normalizeEnum[Enum ~string](value, defaultValue Enum) Enum {
	return cmp.Or(Enum(strings.ToLower(string(value))), defaultValue)
}

// validateColumns checks the rules that span several fields.
func (d *Definition) validateColumns() error {
	if d.Order != "" || d.Decimals != 0 {
		return ErrInvalidRequest.Errorf("columns: move the top-level order and decimals into the columns")
	}
	var usedNames []string
	for i, c := range d.Columns {
		name := scorefile.NormalizeName(c.Name)
		if scorefile.IsReservedName(c.Name) || slices.Contains(usedNames, name) {
			return ErrInvalidRequest.Errorf("columns[%d].name: %q is reserved or duplicates another column", i, c.Name)
		}
		usedNames = append(usedNames, name)
		if _, _, err := c.getBounds(); err != nil {
			return ErrInvalidRequest.Errorf("columns[%d].%w", i, err)
		}
	}
	return nil
}

// getBounds returns the minimum and maximum value of c in units.
func (c *Column) getBounds() (low, high int64, err error) {
	low, high = math.MinInt64, math.MaxInt64
	if c.Min != nil {
		if low, err = c.Min.ScaleTo(c.Decimals); err != nil {
			return 0, 0, fmt.Errorf("min: %w", err)
		}
	}
	if c.Max != nil {
		if high, err = c.Max.ScaleTo(c.Decimals); err != nil {
			return 0, 0, fmt.Errorf("max: %w", err)
		}
	}
	if low > high {
		return 0, 0, fmt.Errorf("min: must be at most max (%s), got %s", c.Max, c.Min)
	}
	return low, high, nil
}
