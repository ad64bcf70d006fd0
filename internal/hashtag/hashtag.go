// Package hashtag extracts the part of a key that determines its slot.
package hashtag

import "strings"

// GetTag returns the text between the first "{" and the next "}", or the whole
// key if there is none, as Redis Cluster does.
func GetTag(key string) string {
	if start, end := findTagBounds(key); end > 0 {
		return key[start : end-1]
	}
	return key
}

// GetTaggedPrefix returns the key up to the end of its tag, or "" if it has none. All
// keys that start with that text have the same tag.
func GetTaggedPrefix(key string) string {
	_, end := findTagBounds(key)
	return key[:end]
}

// findTagBounds returns the offsets after both braces, or zeros.
func findTagBounds(key string) (start, end int) {
	if start = strings.IndexByte(key, '{') + 1; start > 0 {
		if n := strings.IndexByte(key[start:], '}'); n > 0 {
			return start, start + n + 1
		}
	}
	return 0, 0
}
