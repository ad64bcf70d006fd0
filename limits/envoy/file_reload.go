package envoy

import (
	"bytes"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/tollboard/tollboard/internal/truncation"
)

// CheckCompleteness returns an error if a rule file has changed since previous
// and appears to be truncated.
func (r *Rules) CheckCompleteness(previous *Rules) error {
	for _, path := range slices.Sorted(maps.Keys(r.files)) {
		if err := r.files[path].checkCompleteness(previous.files[path]); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return nil
}

func (f ruleFile) checkCompleteness(previous ruleFile) error {
	if bytes.Equal(f.text, previous.text) || truncation.HasEndMarker(f.text) {
		return nil
	}
	switch {
	case len(previous.Descriptors) > 0 && f.Descriptors == nil:
		return truncation.NewError("descriptors is missing or has no value")
	case truncation.IsPrefix(previous.text, f.text) && !reflect.DeepEqual(f.Descriptors, previous.Descriptors):
		return truncation.NewError("it is the previous version without its end")
	case endsWithoutRequestCount(f.Descriptors):
		return truncation.NewError("the last rate_limit has no requests_per_unit, and would deny every request")
	}
	return truncation.CheckEndMarker(previous.text, f.text)
}

// endsWithoutRequestCount reports whether the last descriptor, at any depth,
// has a limit whose requests_per_unit defaults to 0.
func endsWithoutRequestCount(descriptors []descriptor) bool {
	if len(descriptors) == 0 {
		return false
	}
	last := descriptors[len(descriptors)-1]
	limit := last.RateLimit
	return limit != nil && !bool(limit.Unlimited) && limit.RequestsPerUnit == nil || endsWithoutRequestCount(last.Descriptors)
}
