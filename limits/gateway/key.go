package gateway

import (
	"fmt"
	"net/textproto"
	"slices"
	"strings"

	"github.com/tollboard/tollboard/limits"
)

// buildKey joins a rule's parts with "|".
func (r *normalizedRequest) buildKey(parts []keyPart, header func(string) []string) string {
	texts := make([]string, 0, 4)
	for _, part := range parts {
		texts = append(texts, r.buildKeyPart(part, header))
	}
	return limits.NormalizeKey(strings.Join(texts, "|"))
}

var partEscaper = strings.NewReplacer("%", "%25", "|", "%7C")

// buildKeyPart returns one part of a key. Client-supplied text is escaped, so that it
// cannot equal two parts or another client's address.
func (r *normalizedRequest) buildKeyPart(part keyPart, header func(string) []string) string {
	var text string
	switch part.source {
	case "path":
		text = r.path
	case "host":
		text = r.host
	case "method":
		text = r.method
	case "header":
		text = normalizeHeader(part.name, getUniqueValue(header(part.name)))
	case "query":
		text = getUniqueValue(r.getQueryValues(part.name))
	}
	switch {
	case text == "":
		return r.address
	case limits.ResemblesAddress(text):
		return fmt.Sprintf("%%%02X%s", text[0], text[1:])
	}
	return partEscaper.Replace(text)
}

func (r *normalizedRequest) getQueryValues(name string) (values []string) {
	for pair := range strings.SplitSeq(strings.ReplaceAll(r.query, "+", " "), "&") {
		if key, value, _ := strings.Cut(pair, "="); percentDecode(key) == name {
			values = append(values, percentDecode(value))
		}
	}
	return values
}

// getUniqueValue returns the value if all values are equal, and otherwise "". Some
// servers use the first of several values and some the last, so the other may be
// forged.
func getUniqueValue(values []string) string {
	if len(values) == 0 || slices.ContainsFunc(values, func(value string) bool { return value != values[0] }) {
		return ""
	}
	return values[0]
}

// normalizeHeader trims a value, and formats credentials as "Bearer TOKEN", because
// servers accept any case and spacing of the scheme.
func normalizeHeader(name, value string) string {
	value = strings.TrimSpace(value)
	if name == "Authorization" {
		if fields := strings.Fields(value); len(fields) > 1 {
			fields[0] = textproto.CanonicalMIMEHeaderKey(fields[0])
			return strings.Join(fields, " ")
		}
	}
	return value
}
