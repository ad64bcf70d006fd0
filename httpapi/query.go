package httpapi

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/tollboard/tollboard/internal/apierror"
	"github.com/tollboard/tollboard/internal/validation"
)

// The page size of a list of boards, periods or overrides.
const (
	defaultListSize = 100
	listSizeTags    = "min=1,max=1000"
)

// validateQuery rejects the parameters that getQueryParam would ignore: a misspelled
// ?period= must not widen a deletion.
func (x *exchange) validateQuery() error {
	for pair := range strings.SplitSeq(x.rawQuery, "&") {
		name, value, _ := strings.Cut(pair, "=")
		if pair != "" && !slices.Contains(x.route.query, name) && !slices.Equal(x.route.query, anyQuery) {
			return apierror.ErrInvalidRequest.Errorf("unknown query parameter %q: this route accepts %s", name, cmp.Or(strings.Join(x.route.query, ", "), "none"))
		}
		if _, err := url.QueryUnescape(value); err != nil {
			return apierror.ErrInvalidRequest.Errorf("query parameter %q: %w", name, err)
		}
	}
	return nil
}

// getQueryParam returns a decoded query parameter, or "" if it is absent.
func (x *exchange) getQueryParam(name string) string {
	for pair := range strings.SplitSeq(x.rawQuery, "&") {
		if key, value, _ := strings.Cut(pair, "="); key == name {
			value, _ = url.QueryUnescape(value) // validateQuery has checked the escapes.
			return value
		}
	}
	return ""
}

// getQueryInt returns an integer query parameter that satisfies the validate tags,
// or defaultValue if it is absent.
func (x *exchange) getQueryInt(name string, defaultValue int, tags string) (int, error) {
	text := x.getQueryParam(name)
	if text == "" {
		return defaultValue, nil
	}
	value, err := strconv.Atoi(text)
	if err != nil {
		return 0, apierror.ErrInvalidRequest.Errorf("%s: must be an integer, got %.80q", name, text)
	}
	return value, validation.ValidateValue(name, value, tags)
}

// getQueryBool returns a boolean query parameter, or false if it is absent.
func (x *exchange) getQueryBool(name string) (bool, error) {
	text := x.getQueryParam(name)
	if text == "" {
		return false, nil
	}
	value, err := strconv.ParseBool(text)
	if err != nil {
		return false, apierror.ErrInvalidRequest.Errorf("%s: must be true or false, got %.80q", name, text)
	}
	return value, nil
}
