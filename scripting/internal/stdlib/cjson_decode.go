package stdlib

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	lua "github.com/yuin/gopher-lua"

	"github.com/tollboard/tollboard/scripting/internal/vm"
)

// jsonDecoder reads what cjson reads, which is more than JSON: strings may hold
// any bytes, and numbers are C's. It keeps each open table on the Lua stack.
type jsonDecoder struct {
	m     *vm.Machine
	text  string
	next  int
	depth int

	// The token last read.
	kind  string
	start int
	value lua.LValue
}

// Token kinds have the names that cjson's errors use.
const (
	tokenObjectBegin = "T_OBJ_BEGIN"
	tokenObjectEnd   = "T_OBJ_END"
	tokenArrayBegin  = "T_ARR_BEGIN"
	tokenArrayEnd    = "T_ARR_END"
	tokenColon       = "T_COLON"
	tokenComma       = "T_COMMA"
	tokenString      = "T_STRING"
	tokenNumber      = "T_NUMBER"
	tokenBoolean     = "T_BOOLEAN"
	tokenNull        = "T_NULL"
	tokenEnd         = "T_END"
)

var punctuation = [256]string{
	'{': tokenObjectBegin, '}': tokenObjectEnd, '[': tokenArrayBegin, ']': tokenArrayEnd,
	':': tokenColon, ',': tokenComma, 0: tokenEnd,
}

func jsonDecode(m *vm.Machine) int {
	if m.GetTop() != 1 {
		m.RaiseArgError(1, "expected 1 argument")
	}
	d := jsonDecoder{m: m, text: m.StringArg(1)}
	if len(d.text) >= 2 && (d.text[0] == 0 || d.text[1] == 0) {
		m.Raisef("JSON parser does not support UTF-16 or UTF-32")
	}
	d.scanToken()
	d.pushValue()
	d.expectToken(tokenEnd, "the end")
	return 1
}

func (d *jsonDecoder) raiseUnexpected(expected string) {
	d.m.Raisef("Expected %s but found %s at character %d", expected, d.kind, d.start+1)
}

func (d *jsonDecoder) expectToken(kind, expected string) {
	if d.scanToken(); d.kind != kind {
		d.raiseUnexpected(expected)
	}
}

func (d *jsonDecoder) pushValue() {
	switch d.kind {
	case tokenObjectBegin:
		d.pushTable(tokenObjectEnd, "comma or object end")
	case tokenArrayBegin:
		d.pushTable(tokenArrayEnd, "comma or array end")
	case tokenString, tokenNumber, tokenBoolean, tokenNull:
		d.m.Push(d.value)
	default:
		d.raiseUnexpected("value")
	}
}

func (d *jsonDecoder) pushTable(closer, expected string) {
	m := d.m
	if d.depth++; d.depth > m.MaxDepth() {
		m.Raisef("Found too many nested data structures (%d) at character %d", d.depth, d.next)
	}
	t := m.NewArray(0)
	m.Push(t)
	d.scanToken()
	for i := 1; i > 1 || d.kind != closer; i++ {
		if closer == tokenArrayEnd {
			d.pushValue()
			m.StoreAt(t, i, m.Get(-1))
			m.Pop(1)
		} else {
			d.readMember(t)
		}
		if d.scanToken(); d.kind == closer {
			break
		} else if d.kind != tokenComma {
			d.raiseUnexpected(expected)
		}
		d.scanToken()
	}
	d.depth--
}

func (d *jsonDecoder) readMember(t *lua.LTable) {
	if d.kind != tokenString {
		d.raiseUnexpected("object key string")
	}
	d.m.Push(d.value)
	d.expectToken(tokenColon, "colon")
	d.scanToken()
	d.pushValue()
	d.m.Store(t, d.m.Get(-2), d.m.Get(-1))
	d.m.Pop(2)
}

func (d *jsonDecoder) peekByte() byte {
	if d.next < len(d.text) {
		return d.text[d.next]
	}
	return 0
}

func (d *jsonDecoder) skipPrefix(prefix string) bool {
	found := strings.HasPrefix(d.text[d.next:], prefix)
	if found {
		d.next += len(prefix)
	}
	return found
}

// scanToken reads a token. For an invalid token, kind is the error message.
func (d *jsonDecoder) scanToken() {
	d.m.CheckInterrupt()
	for c := d.peekByte(); c == ' ' || c == '\t' || c == '\n' || c == '\r'; c = d.peekByte() {
		d.next++
	}
	d.start = d.next
	switch c := d.peekByte(); {
	case punctuation[c] != "":
		d.kind, d.next = punctuation[c], min(d.next+1, len(d.text))
	case c == '"':
		d.scanString()
	case d.skipPrefix("true"), d.skipPrefix("false"):
		d.kind, d.value = tokenBoolean, lua.LBool(c == 't')
	case d.skipPrefix("null"):
		d.kind, d.value = tokenNull, jsonNull
	default:
		d.scanNumber(c)
	}
}

// cNumber is what C's strtod reads.
var cNumber = regexp.MustCompile(`^(?i)[-+]?(inf(inity)?|nan|0x([\da-f]+\.?[\da-f]*|\.[\da-f]+)(p[-+]?\d+)?|(\d+\.?\d*|\.\d+)(e[-+]?\d+)?)`)

func (d *jsonDecoder) scanNumber(first byte) {
	rest := d.text[d.next:]
	// A number nearly always runs up to a delimiter, which is quicker to find.
	literal := rest[:min(len(rest), 1<<10)]
	if end := strings.IndexAny(literal, ",]}"+vm.Whitespace); end >= 0 {
		literal = literal[:end]
	}
	f, ok := vm.ParseNumber(literal)
	if !ok {
		literal = cNumber.FindString(literal)
		f, ok = vm.ParseNumber(literal)
	}
	switch {
	case ok && first != '.':
		d.kind, d.value, d.next = tokenNumber, d.m.NewNumber(f), d.next+len(literal)
	case first == '-' || first == '+':
		d.kind = "invalid number"
	default:
		d.kind = "invalid token"
	}
}

func (d *jsonDecoder) scanString() {
	m, mark := d.m, d.m.BeginString()
	for d.next++; ; {
		plain := d.next
		for c := d.peekByte(); c != '"' && c != '\\' && c != 0; c = d.peekByte() {
			d.next++
		}
		m.AppendString(d.text[plain:d.next])
		if d.skipPrefix(`"`) {
			d.kind, d.value = tokenString, m.EndString(mark)
			return
		}
		at := d.next
		if errorMessage := d.appendEscape(); errorMessage != "" {
			d.kind, d.start = errorMessage, at
			return
		}
	}
}

func (d *jsonDecoder) appendEscape() (errorMessage string) {
	if !strings.HasPrefix(d.text[d.next:], `\u`) {
		if !d.skipPrefix(`\`) {
			return "unexpected end of string"
		}
		short := strings.IndexByte(escapeLetters, d.peekByte())
		if short < 0 {
			return "invalid escape code"
		}
		d.m.AppendBytes(escapedBytes[short])
		d.next++
		return ""
	}
	r := d.readCodeUnit()
	if utf16.IsSurrogate(r) {
		if r = utf16.DecodeRune(r, d.readCodeUnit()); r == utf8.RuneError {
			r = -1
		}
	}
	if r < 0 {
		return "invalid unicode escape code"
	}
	d.m.AppendString(string(r))
	return ""
}

// readCodeUnit reads \uXXXX, or returns -1.
func (d *jsonDecoder) readCodeUnit() rune {
	if !d.skipPrefix(`\u`) || d.next+4 > len(d.text) {
		return -1
	}
	unit, err := strconv.ParseUint(d.text[d.next:d.next+4], 16, 16)
	if err != nil {
		return -1
	}
	d.next += 4
	return rune(unit)
}
