package httpapi

import (
	"github.com/tollboard/tollboard/limits"
)

// appendDecision appends a decision as JSON. Flags that are false are omitted.
func appendDecision(dst []byte, d *limits.Decision) []byte {
	dst = appendStatus(append(dst, '{'), &d.Status)
	dst = appendIfSet(dst, `,"shadow_denied":true`, d.ShadowDenied)
	if d.Lease != "" {
		dst = append(append(append(dst, `,"lease":"`...), d.Lease...), '"')
	}
	if d.Limits != nil {
		dst = append(dst, `,"limits":[`...)
		for i := range d.Limits {
			dst = append(appendLimit(dst, &d.Limits[i]), ',')
		}
		dst[len(dst)-1] = ']'
	}
	return append(dst, '}')
}

// appendLimit appends one of several limits, with the fields that identify it.
func appendLimit(dst []byte, s *limits.Status) []byte {
	dst = appendString(append(dst, `{"key":`...), s.Key)
	if s.Policy != "" {
		dst = appendString(append(dst, `,"policy":`...), s.Policy)
	}
	if window := s.Window(); window != 0 {
		dst = appendString(append(dst, `,"window":`...), window.String())
	}
	return append(appendStatus(append(dst, ','), s), '}')
}

func appendStatus(dst []byte, s *limits.Status) []byte {
	dst = appendBool(dst, `"allowed":`, s.Allowed)
	if s.Unlimited {
		dst = append(dst, `,"limit":null,"remaining":null`...)
	} else {
		dst = appendInt(dst, `,"limit":`, s.Limit)
		dst = appendInt(dst, `,"remaining":`, s.Remaining)
	}
	dst = appendInt(dst, `,"reset_after_ms":`, s.ResetAfter.Milliseconds())
	if s.RetryAfter == limits.Never {
		dst = append(dst, `,"retry_after_ms":null`...)
	} else {
		dst = appendInt(dst, `,"retry_after_ms":`, s.RetryAfter.Milliseconds())
	}
	dst = appendIfSet(dst, `,"shadow":true`, s.Shadow)
	dst = appendIfSet(dst, `,"unlimited":true`, s.Unlimited)
	dst = appendIfSet(dst, `,"blocked":true`, s.Blocked)
	return appendIfSet(dst, `,"degraded":true`, s.Degraded)
}
