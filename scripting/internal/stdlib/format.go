package stdlib

import (
	"bytes"
	"math"
	"strconv"
	"strings"

	"github.com/tollboard/tollboard/scripting/internal/vm"
)

// directive is one conversion of C's printf, such as %-8.3f.
type directive struct {
	flags     string
	width     int
	precision int // -1 if not given
	verb      byte
}

func (d directive) hasFlag(flag byte) bool { return strings.IndexByte(d.flags, flag) >= 0 }

func stringFormat(m *vm.Machine) int {
	layout, mark := m.StringArg(1), m.BeginString()
	for arg := 1; ; {
		plain, rest, more := strings.Cut(layout, "%")
		m.AppendString(plain)
		if !more {
			return m.Return(m.EndString(mark))
		}
		if after, ok := strings.CutPrefix(rest, "%"); ok {
			m.AppendBytes('%')
			layout = after
			continue
		}
		if arg++; arg > m.GetTop() {
			m.RaiseArgError(arg, "no value")
		}
		var d directive
		d, layout = parseDirective(m, rest)
		d.writeArgument(m, arg)
	}
}

func parseDirective(m *vm.Machine, s string) (d directive, rest string) {
	rest = strings.TrimLeft(s, "-+ #0")
	if d.flags = s[:len(s)-len(rest)]; len(d.flags) > 5 {
		m.Raisef("invalid format (repeated flags)")
	}
	d.width, rest = cutNumber(rest, 2)
	d.precision = -1
	if after, ok := strings.CutPrefix(rest, "."); ok {
		d.precision, rest = cutNumber(after, 2)
	}
	if rest == "" {
		m.Raisef("invalid option '%%' to 'format'")
	}
	if d.verb = rest[0]; isDigit(d.verb) {
		m.Raisef("invalid format (width or precision too long)")
	}
	return d, rest[1:]
}

func isDigit(c byte) bool { return c-'0' < 10 }

// cutNumber reads at most the given number of digits from the start of s.
func cutNumber(s string, digits int) (n int, rest string) {
	for ; digits > 0 && s != "" && isDigit(s[0]); digits-- {
		n, s = n*10+int(s[0]-'0'), s[1:]
	}
	return n, s
}

func (d directive) writeArgument(m *vm.Machine, arg int) {
	switch d.verb {
	case 'd', 'i':
		n := vm.Truncate(m.NumberArg(arg))
		d.writeInteger(m, d.getSignPrefix(n < 0), uint64(max(n, -n)), 10)
	case 'u':
		d.writeInteger(m, "", vm.TruncateUnsigned(m.NumberArg(arg)), 10)
	case 'o':
		d.writeInteger(m, "", vm.TruncateUnsigned(m.NumberArg(arg)), 8)
	case 'x', 'X':
		n, prefix := vm.TruncateUnsigned(m.NumberArg(arg)), ""
		if n != 0 && d.hasFlag('#') {
			prefix = "0x"
		}
		d.writeInteger(m, prefix, n, 16)
	case 'e', 'E', 'f', 'g', 'G':
		d.writeFloat(m, m.NumberArg(arg))
	case 'c':
		d.writeString(m, string([]byte{byte(m.IntArg(arg))}))
	case 's':
		d.writeString(m, m.StringArg(arg))
	case 'q':
		appendQuoted(m, m.StringArg(arg))
	default:
		m.Raisef("invalid option '%%%s' to 'format'", []byte{d.verb})
	}
}

func (d directive) getSignPrefix(negative bool) string {
	switch {
	case negative:
		return "-"
	case d.hasFlag('+'):
		return "+"
	case d.hasFlag(' '):
		return " "
	}
	return ""
}

func (d directive) writeInteger(m *vm.Machine, prefix string, n uint64, base int) {
	var buf [24]byte
	digits := strconv.AppendUint(buf[:0], n, base)
	if n == 0 && d.precision == 0 {
		digits = nil
	}
	zeros := max(d.precision-len(digits), 0)
	if base == 8 && d.hasFlag('#') && !bytes.HasPrefix(digits, []byte("0")) {
		zeros = max(zeros, 1)
	}
	d.writeNumber(m, prefix, zeros, digits, d.precision < 0)
}

func (d directive) writeFloat(m *vm.Machine, f float64) {
	sign, size := d.getSignPrefix(math.Signbit(f)), math.Abs(f)
	if name := vm.FormatNonFinite(size); name != "" {
		d.writeNumber(m, sign, 0, []byte(name), false)
		return
	}
	verb, precision := d.verb|('a'-'A'), d.precision
	if precision < 0 {
		precision = 6
	}
	var buf [64]byte
	if verb == 'g' && d.hasFlag('#') {
		// Trailing zeros are kept, so choose between %e and %f here.
		verb, precision = 'e', max(precision-1, 0)
		_, tail, _ := strings.Cut(strconv.FormatFloat(size, 'e', precision, 64), "e")
		if exponent, _ := strconv.Atoi(tail); -4 <= exponent && exponent <= precision {
			verb, precision = 'f', precision-exponent
		}
	}
	var digits []byte
	if verb == 'f' && precision == 0 && size < 1<<63 {
		digits = strconv.AppendInt(buf[:0], int64(math.RoundToEven(size)), 10)
	} else {
		digits = strconv.AppendFloat(buf[:0], size, verb, precision, 64)
	}
	if precision == 0 && d.hasFlag('#') {
		if digits = bytes.Replace(digits, []byte("e"), []byte(".e"), 1); verb == 'f' {
			digits = append(digits, '.')
		}
	}
	d.writeNumber(m, sign, 0, digits, true)
}

func (d directive) writeNumber(m *vm.Machine, prefix string, zeros int, digits []byte, mayPadWithZeros bool) {
	mark, spaces := m.BeginString(), d.width-len(prefix)-zeros-len(digits)
	if spaces > 0 && mayPadWithZeros && d.hasFlag('0') && !d.hasFlag('-') {
		zeros, spaces = zeros+spaces, 0
	}
	d.writePadding(m, spaces, false)
	m.AppendString(prefix)
	appendRepeated(m, '0', zeros)
	m.AppendBytes(digits...)
	d.writePadding(m, spaces, true)
	if d.verb < 'a' {
		flipCase(m.GetAppended(mark), 'a')
	}
}

// writeString writes s. Lua passes all but long strings to C's sprintf, which truncates them
// at a zero byte.
func (d directive) writeString(m *vm.Machine, s string) {
	if d.precision >= 0 || len(s) < 100 {
		s, _, _ = strings.Cut(s, "\x00")
	}
	if d.precision >= 0 && d.verb == 's' {
		s = s[:min(len(s), d.precision)]
	}
	d.writePadding(m, d.width-len(s), false)
	m.AppendString(s)
	d.writePadding(m, d.width-len(s), true)
}

func (d directive) writePadding(m *vm.Machine, spaces int, after bool) {
	if spaces > 0 && d.hasFlag('-') == after {
		appendRepeated(m, ' ', spaces)
	}
}

func appendRepeated(m *vm.Machine, c byte, n int) {
	for range n {
		m.AppendBytes(c)
	}
}

func appendQuoted(m *vm.Machine, s string) {
	m.AppendBytes('"')
	for i := range len(s) {
		switch c := s[i]; c {
		case '"', '\\', '\n':
			m.AppendBytes('\\', c)
		case '\r':
			m.AppendString(`\r`)
		case 0:
			m.AppendString(`\000`)
		default:
			m.AppendBytes(c)
		}
	}
	m.AppendBytes('"')
}
