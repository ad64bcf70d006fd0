package store

import "strings"

// Prefix starts every key of the service.
const Prefix = "tb:"

// Usage is the family of keys that hold limiter state. The embedded store locks and
// caps them separately, so that many limited keys cannot use the memory that scores
// need.
const Usage = "u"

// Key builds the key "tb:family:{tag}:part:part". Keys with one tag share a
// slot. The tag and the parts may be any text: they are escaped so that no two
// identities collide and no brace can move the tag.
func Key(family, tag string, parts ...string) string {
	size := len(Prefix) + len(family) + len(":{}") + len(tag)
	for _, part := range parts {
		size += len(":") + len(part)
	}
	var key strings.Builder
	key.Grow(size)
	key.WriteString(Prefix)
	key.WriteString(family)
	key.WriteString(":{")
	if tag == "" {
		key.WriteByte('%') // Redis ignores an empty tag.
	}
	writeEscaped(&key, tag, "}", "%7D")
	key.WriteByte('}')
	for _, part := range parts {
		key.WriteByte(':')
		writeEscaped(&key, part, ":", "%3A")
	}
	return key.String()
}

// SplitKey is the inverse of [Key]. It returns no parts for other text.
func SplitKey(key string) (tag string, parts []string) {
	_, rest, _ := strings.Cut(key, ":{")
	tag, rest, found := strings.Cut(rest, "}:")
	if !found {
		return "", nil
	}
	for part := range strings.SplitSeq(rest, ":") {
		parts = append(parts, unescaper.Replace(part))
	}
	if tag == "%" {
		return "", parts
	}
	return unescaper.Replace(tag), parts
}

var unescaper = strings.NewReplacer("%25", "%", "%7D", "}", "%3A", ":")

// writeEscaped percent-encodes the character that would end the text early.
func writeEscaped(key *strings.Builder, text, terminator, escaped string) {
	if strings.IndexByte(text, '%') >= 0 || strings.IndexByte(text, terminator[0]) >= 0 {
		text = strings.ReplaceAll(strings.ReplaceAll(text, "%", "%25"), terminator, escaped)
	}
	key.WriteString(text)
}
