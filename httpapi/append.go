package httpapi

// Frequently used routes build their JSON with these functions, to avoid reflection.

import (
	"encoding/json/jsontext"
	"strconv"
)

// appendObjectStart appends the start of the object at index i of an array.
func appendObjectStart(dst []byte, i int) []byte {
	if i > 0 {
		dst = append(dst, ',')
	}
	return append(dst, '{')
}

func appendInt[N int | int64](dst []byte, prefix string, n N) []byte {
	return strconv.AppendInt(append(dst, prefix...), int64(n), 10)
}

func appendBool(dst []byte, prefix string, value bool) []byte {
	return strconv.AppendBool(append(dst, prefix...), value)
}

// appendString appends text as a JSON string. The text must be UTF-8: other
// bytes become U+FFFD.
func appendString(dst []byte, text string) []byte {
	dst, _ = jsontext.AppendQuote(dst, text)
	return dst
}

func appendIfSet(dst []byte, field string, set bool) []byte {
	if set {
		return append(dst, field...)
	}
	return dst
}
