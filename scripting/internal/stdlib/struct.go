package stdlib

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strings"

	lua "github.com/yuin/gopher-lua"

	"github.com/tollboard/tollboard/scripting/internal/vm"
)

// structLibrary packs values as C lays them out on a 64-bit little-endian
// machine.
var structLibrary = vm.NewLibrary(map[string]vm.Func{
	"pack":   structPack,
	"unpack": structUnpack,
	"size":   structSize,
}, nil)

const (
	maxIntegerSize = 32
	maxAlignment   = 8
)

// layout reads the fields of a format in turn.
type layout struct {
	format    string
	bigEndian bool
	alignment int

	// The field last read.
	code byte
	size int
}

// readField reads a field, if one is left, and applies the options before it.
func (l *layout) readField(m *vm.Machine) bool {
	for l.format != "" {
		m.CheckInterrupt()
		l.code, l.format = l.format[0], l.format[1:]
		switch l.code {
		case 'b', 'B', 'x':
			l.size = 1
		case 'h', 'H':
			l.size = 2
		case 'f':
			l.size = 4
		case 'd', 'l', 'L', 'T':
			l.size = 8
		case 's':
			l.size = 0
		case 'c':
			l.size = l.readCount(m, 1)
		case 'i', 'I':
			if l.size = l.readCount(m, 4); l.size > maxIntegerSize {
				m.Raisef("integral size %d is larger than limit of %d", l.size, maxIntegerSize)
			}
		default:
			l.applyOption(m)
			continue
		}
		return true
	}
	return false
}

func (l *layout) applyOption(m *vm.Machine) {
	switch l.code {
	case ' ':
	case '<', '>':
		l.bigEndian = l.code == '>'
	case '!':
		if l.alignment = l.readCount(m, maxAlignment); bits.OnesCount(uint(l.alignment)) != 1 {
			m.Raisef("alignment %d is not a power of 2", l.alignment)
		}
	default:
		m.RaiseArgError(1, "invalid format option '"+string([]byte{l.code})+"'")
	}
}

func (l *layout) readCount(m *vm.Machine, fallback int) int {
	n, rest := cutNumber(l.format, 18)
	if len(rest) == len(l.format) {
		return fallback
	}
	if l.format = rest; n > math.MaxInt32 {
		m.Raisef("integral size overflow")
	}
	return n
}

// computePadding returns how many bytes go before the field, if it comes at offset.
func (l *layout) computePadding(offset int) int {
	unit := min(l.size, l.alignment)
	if unit <= 1 || l.code == 'c' {
		return 0
	}
	return (unit - offset&(unit-1)) & (unit - 1)
}

// appendInteger adds the low bytes of n, and zeros for any beyond its eight.
func (l *layout) appendInteger(m *vm.Machine, n uint64) {
	var buf [maxIntegerSize]byte
	if l.bigEndian {
		binary.BigEndian.PutUint64(buf[len(buf)-8:], n)
		m.AppendBytes(buf[len(buf)-l.size:]...)
	} else {
		binary.LittleEndian.PutUint64(buf[:], n)
		m.AppendBytes(buf[:l.size]...)
	}
}

func (l *layout) decodeInteger(field string) uint64 {
	var buf [8]byte
	if l.bigEndian {
		n := min(len(field), 8)
		copy(buf[8-n:], field[len(field)-n:])
		return binary.BigEndian.Uint64(buf[:])
	}
	copy(buf[:], field)
	return binary.LittleEndian.Uint64(buf[:])
}

func structPack(m *vm.Machine) int {
	l, mark := layout{format: m.StringArg(1)}, m.BeginString()
	for arg := 2; l.readField(m); arg++ {
		appendRepeated(m, 0, l.computePadding(m.BeginString()-mark))
		switch l.code {
		case 'x':
			m.AppendBytes(0)
			arg--
		case 'd':
			l.appendInteger(m, math.Float64bits(m.NumberArg(arg)))
		case 'f':
			l.appendInteger(m, uint64(math.Float32bits(float32(m.NumberArg(arg)))))
		case 's':
			m.AppendString(m.StringArg(arg))
			m.AppendBytes(0)
		case 'c':
			s := m.StringArg(arg)
			if len(s) < l.size {
				m.RaiseArgError(arg+1, "string too short")
			} else if l.size > 0 {
				s = s[:l.size]
			}
			m.AppendString(s)
		default:
			l.appendInteger(m, vm.TruncateUnsigned(m.NumberArg(arg)))
		}
	}
	return m.Return(m.EndString(mark))
}

func structUnpack(m *vm.Machine) int {
	l, data, offset := layout{format: m.StringArg(1)}, m.StringArg(2), m.IntArgOr(3, 1)-1
	if offset < 0 {
		m.RaiseArgError(3, "offset must be 1 or greater")
	}
	results := 0
	for l.readField(m) {
		if results == vm.MaxResults {
			m.Raisef("stack overflow (too many results)")
		}
		if l.code == 'c' && l.size == 0 {
			// The field before gives the length.
			length, ok := vm.AsNumber(m.Get(-1))
			if !ok || results == 0 {
				m.Raisef("format 'c0' needs a previous size")
			}
			m.Pop(1)
			results--
			l.size = int(vm.Truncate(length))
		}
		offset += l.computePadding(offset)
		if l.size < 0 || offset < 0 || l.size > len(data)-offset {
			m.RaiseArgError(2, "data string too short")
		}
		if l.code != 'x' {
			m.Push(l.decodeValue(m, data[offset:]))
			results++
		}
		offset += l.size
	}
	m.PushInt(offset + 1)
	return results + 1
}

// decodeValue reads the field at the start of data. For a string that ends in a
// zero byte, it sets the size.
func (l *layout) decodeValue(m *vm.Machine, data string) lua.LValue {
	switch field := data[:l.size]; l.code {
	case 'c':
		return m.CopyString(field)
	case 's':
		s, _, ended := strings.Cut(data, "\x00")
		if !ended {
			m.Raisef("unfinished string in data")
		}
		l.size = len(s) + 1
		return m.CopyString(s)
	case 'd':
		return m.NewNumber(math.Float64frombits(l.decodeInteger(field)))
	case 'f':
		return m.NewNumber(float64(math.Float32frombits(uint32(l.decodeInteger(field)))))
	case 'b', 'h', 'i', 'l':
		unused := 64 - 8*min(l.size, 8)
		return m.NewNumber(float64(int64(l.decodeInteger(field)) << unused >> unused))
	default:
		return m.NewNumber(float64(l.decodeInteger(field)))
	}
}

func structSize(m *vm.Machine) int {
	l, size := layout{format: m.StringArg(1)}, 0
	for l.readField(m) {
		if l.code == 's' {
			m.RaiseArgError(1, "option 's' has no fixed size")
		} else if l.code == 'c' && l.size == 0 {
			m.RaiseArgError(1, "option 'c0' has no fixed size")
		}
		size += l.computePadding(size) + l.size
	}
	return m.ReturnNumber(float64(size))
}
