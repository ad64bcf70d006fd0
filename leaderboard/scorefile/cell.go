package scorefile

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/tollboard/tollboard/leaderboard/scores"
)

// needsEscaping reports whether a spreadsheet would evaluate name as a formula, or an
// import would trim it, reject it or strip a leading apostrophe.
func needsEscaping(name string) bool {
	if name = strings.TrimLeft(name, "'"); name == "" {
		return false
	}
	return strings.IndexByte("=+-@", name[0]) >= 0 || name != strings.TrimSpace(name) || isRoundedNumber(name)
}

// escapeCell makes a name safe in a spreadsheet; unescapeCell undoes it.
func escapeCell(name string) string {
	if needsEscaping(name) {
		name = "'" + name
	}
	return strings.ReplaceAll(name, "\r\n", "\r\r\n") // A CSV reader drops one.
}

func unescapeCell(cell string) string {
	if name, ok := strings.CutPrefix(cell, "'"); ok && needsEscaping(name) {
		return name
	}
	return strings.TrimSpace(cell)
}

var (
	punctuationNormalizer = strings.NewReplacer("\u2212", "-", "\u00a0", " ", "\u202f", " ", "’", "'")
	// Digits in groups, perhaps with a fraction: 1,234,567.5 or 1.234,5 or 12,34,567.
	groupedNumber         = regexp.MustCompile(`^([-+]?[1-9]\d{0,2}(?:(?:,\d{2,3})*,|(?:\.\d{3})*\.|(?: \d{3})* |(?:'\d{3})*')\d{3})([.,]\d+)?$`)
	groupSeparatorRemover = strings.NewReplacer(",", "", ".", "", " ", "", "'", "")
	// The scientific notation in which spreadsheets display long numbers.
	scientificNumber = regexp.MustCompile(`^-?\d(?:[.,](\d+))?E\+(\d\d)$`)
)

// isRoundedNumber reports whether a cell, such as 7.65612E+16, has lost integer digits.
func isRoundedNumber(cell string) bool {
	if !strings.Contains(cell, "E+") {
		return false
	}
	parts := scientificNumber.FindStringSubmatch(cell)
	if parts == nil {
		return false
	}
	exponent, _ := strconv.Atoi(parts[2])
	return exponent > len(parts[1])
}

func newRoundedNumberError(cell string) error {
	return fmt.Errorf("%.40s is a number rounded by a spreadsheet: format the column as text and save it again", cell)
}

// parseNumber parses a spreadsheet-formatted number, given the file's field separator and
// the column's decimal places.
func parseNumber(cell string, separator rune, decimals int) (scores.Decimal, error) {
	if n, err := strconv.ParseInt(cell, 10, 64); err == nil {
		return scores.NewDecimal(n, 0), nil
	}
	text := strings.TrimSpace(punctuationNormalizer.Replace(cell))
	switch {
	case text == "":
		return scores.Decimal{}, errors.New("is empty")
	case isRoundedNumber(text):
		return scores.Decimal{}, newRoundedNumberError(text)
	}
	if parts := groupedNumber.FindStringSubmatch(text); parts != nil {
		integerPart, fraction := groupSeparatorRemover.Replace(parts[1]), parts[2]
		groupSeparator, decimalSeparator := parts[1][len(parts[1])-4], byte('.')
		if separator == ';' {
			decimalSeparator = ','
		}
		// A single separator, as in 1,234 or 1.234, may be a group or a decimal separator.
		switch isAmbiguous := fraction == "" && len(integerPart) == len(text)-1 && (groupSeparator == ',' || groupSeparator == '.'); {
		case fraction != "" && fraction[0] == groupSeparator: // Invalid; ParseDecimal reports it.
		case isAmbiguous && decimals >= 3 && (groupSeparator == decimalSeparator || groupSeparator == '.'):
		case isAmbiguous && (decimals > 0 || groupSeparator == decimalSeparator):
			return scores.Decimal{}, fmt.Errorf("%s could be %s or a fraction: write numbers without thousands separators or extra decimals", text, integerPart)
		default:
			text = integerPart + fraction
		}
	}
	return scores.ParseDecimal(strings.Replace(text, ",", ".", 1))
}
