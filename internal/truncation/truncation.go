// Package truncation detects YAML files that were read while partly written.
package truncation

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
)

// endMarkerPattern matches YAML's document end marker, followed only by comments.
var endMarkerPattern = regexp.MustCompile(`(?m)^\.\.\.(\s+#.*)*\s*\z`)

// HasEndMarker reports whether text ends with the line "...", which proves that
// it is complete.
func HasEndMarker(text []byte) bool { return endMarkerPattern.Match(text) }

// IsPrefix reports whether next is previous without its end.
func IsPrefix(previous, next []byte) bool {
	return len(next) < len(previous) && bytes.HasPrefix(previous, next)
}

// CheckEndMarker returns an error if previous has an end marker and next has none.
func CheckEndMarker(previous, next []byte) error {
	if HasEndMarker(previous) && !HasEndMarker(next) {
		return NewError(`the end marker "..." of the previous version is missing`)
	}
	return nil
}

// ErrSuspected is wrapped by every error of this package.
var ErrSuspected = errors.New("the file may be truncated")

// NewError returns the error for a file that appears truncated for the given reason.
func NewError(reason string) error {
	return fmt.Errorf(`%w: %s; if it is complete, end it with the line "..." or send SIGHUP`, ErrSuspected, reason)
}
