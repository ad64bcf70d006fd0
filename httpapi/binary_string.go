package httpapi

import (
	"encoding/base64"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"strconv"
	"unicode/utf8"

	"github.com/tollboard/tollboard/engine/reply"
)

// binaryString is a sequence of arbitrary bytes. JSON cannot carry bytes
// that are not UTF-8, so those are written {"base64":"…"}, in both directions.
// A number or a boolean decodes to its literal text.
type binaryString string

// UnmarshalJSONFrom implements [json.UnmarshalerFrom].
func (s *binaryString) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	switch in.PeekKind() {
	case '"', '0', 't', 'f':
		token, err := in.ReadToken()
		if err == nil {
			*s = binaryString(token.String())
		}
		return err
	}
	raw, err := in.ReadValue()
	if err != nil {
		return err
	}
	var wrapped struct {
		Base64 []byte `json:"base64"`
	}
	if json.Unmarshal(raw, &wrapped, json.RejectUnknownMembers(true)) != nil || wrapped.Base64 == nil {
		return errors.New(`must be a string, a number or {"base64":"…"}; send other JSON inside a string`)
	}
	*s = binaryString(wrapped.Base64)
	return nil
}

// MarshalJSON implements [json.Marshaler].
func (s binaryString) MarshalJSON() ([]byte, error) { return appendBinaryString(nil, string(s)), nil }

func appendBinaryString(dst []byte, text string) []byte {
	if utf8.ValidString(text) {
		return appendString(dst, text)
	}
	return append(appendBase64(append(dst, `{"base64":`...), text), '}')
}

// escapeInvalidUTF8 writes the bytes of an error that are not UTF-8 as \xNN.
func escapeInvalidUTF8(text string) string {
	var out []byte
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError && size == 1 {
			out = fmt.Appendf(out, `\x%02x`, text[0])
		} else {
			out = append(out, text[:size]...)
		}
		text = text[size:]
	}
	return string(out)
}

func appendBase64(dst []byte, text string) []byte {
	return append(base64.StdEncoding.AppendEncode(append(dst, '"'), []byte(text)), '"')
}

func appendArguments(args []string, arguments []binaryString) []string {
	for _, argument := range arguments {
		args = append(args, string(argument))
	}
	return args
}

// appendValue appends a reply as JSON, its strings with appendText.
func appendValue(dst []byte, v reply.Value, appendText func([]byte, string) []byte) []byte {
	switch v.Kind {
	case reply.KindInt:
		return strconv.AppendInt(dst, v.Int, 10)
	case reply.KindBulk, reply.KindStatus:
		return appendText(dst, v.Text)
	case reply.KindError:
		return append(appendString(append(dst, `{"error":`...), escapeInvalidUTF8(v.Text)), '}')
	case reply.KindArray:
		dst = append(dst, '[')
		for i, item := range v.Items {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = appendValue(dst, item, appendText)
		}
		return append(dst, ']')
	default:
		return append(dst, "null"...)
	}
}
