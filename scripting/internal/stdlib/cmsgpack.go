package stdlib

import (
	"math"

	lua "github.com/yuin/gopher-lua"

	"github.com/tollboard/tollboard/scripting/internal/vm"
)

var msgpackLibrary = vm.NewLibrary(map[string]vm.Func{
	"pack":         msgpackPack,
	"unpack":       msgpackUnpack,
	"unpack_one":   func(m *vm.Machine) int { return msgpackUnpackSome(m, 1, m.IntArgOr(2, 0)) },
	"unpack_limit": func(m *vm.Machine) int { return msgpackUnpackSome(m, m.IntArg(2), m.IntArgOr(3, 0)) },
}, nil)

// MessagePack's format codes. A code with a bit width in its name is followed by the codes
// for each doubling of that width.
const (
	packSmallMap    = 0x80
	packSmallArray  = 0x90
	packSmallString = 0xa0
	packNil         = 0xc0
	packFalse       = 0xc2
	packTrue        = 0xc3
	packFloat       = 0xca
	packDouble      = 0xcb
	packUint8       = 0xcc
	packInt8        = 0xd0
	packString8     = 0xd9
	packArray16     = 0xdc
	packMap16       = 0xde
	packSmallMinus  = 0xe0

	// Tables nested deeper than this are packed as nil.
	maxPackDepth = 16
)

func msgpackPack(m *vm.Machine) int {
	if m.GetTop() == 0 {
		m.RaiseArgError(0, "MessagePack pack needs input.")
	}
	mark := m.BeginString()
	for i := 1; i <= m.GetTop(); i++ {
		packValue(m, m.Get(i), 0)
	}
	return m.Return(m.EndString(mark))
}

func packValue(m *vm.Machine, value lua.LValue, depth int) {
	m.CheckInterrupt()
	switch v := value.(type) {
	case lua.LString:
		packLength(m, len(v), packSmallString, 32, packString8, 1)
		m.AppendString(string(v))
	case lua.LNumber:
		packNumber(m, float64(v))
	case lua.LBool:
		if v {
			m.AppendBytes(packTrue)
		} else {
			m.AppendBytes(packFalse)
		}
	case *lua.LTable:
		packTable(m, v, depth)
	default:
		m.AppendBytes(packNil)
	}
}

func packTable(m *vm.Machine, t *lua.LTable, depth int) {
	if depth == maxPackDepth {
		m.AppendBytes(packNil)
		return
	}
	if last, items := measureArray(t); last == items {
		packLength(m, items, packSmallArray, 16, packArray16, 2)
		for i := 1; i <= items; i++ {
			packValue(m, vm.GetIndex(t, i), depth+1)
		}
		return
	}
	packLength(m, vm.CountKeys(t), packSmallMap, 16, packMap16, 2)
	for key, value := range vm.All(t) {
		packValue(m, key, depth+1)
		packValue(m, value, depth+1)
	}
}

func packNumber(m *vm.Machine, f float64) {
	switch n := vm.Truncate(f); {
	case float64(n) != f && float64(float32(f)) == f:
		packFixed(m, packFloat, uint64(math.Float32bits(float32(f))), 4)
	case float64(n) != f:
		packFixed(m, packDouble, math.Float64bits(f), 8)
	case -32 <= n && n < 128:
		m.AppendBytes(byte(n))
	case n > 0:
		packNarrowest(m, packUint8, 1, uint64(n), uint64(n))
	default:
		packNarrowest(m, packInt8, 1, uint64(n), uint64(^n)<<1)
	}
}

func packLength(m *vm.Machine, n int, small byte, smallLimit int, formatCode byte, size int) {
	if n < smallLimit {
		m.AppendBytes(small | byte(n))
	} else {
		packNarrowest(m, formatCode, size, uint64(n), uint64(n))
	}
}

// packNarrowest appends n in the first format whose size fits the bits of width.
func packNarrowest(m *vm.Machine, formatCode byte, size int, n, width uint64) {
	for width>>(8*size) != 0 {
		formatCode, size = formatCode+1, size*2
	}
	packFixed(m, formatCode, n, size)
}

func packFixed(m *vm.Machine, formatCode byte, n uint64, size int) {
	m.AppendBytes(formatCode)
	(&layout{bigEndian: true, size: size}).appendInteger(m, n)
}

func msgpackUnpack(m *vm.Machine) int {
	u := unpacker{m: m, data: m.StringArg(1)}
	return u.pushAll(math.MaxInt)
}

// msgpackUnpackSome returns the offset of the next value, or -1 at the end, and
// then up to limit values.
func msgpackUnpackSome(m *vm.Machine, limit, offset int) int {
	data := m.StringArg(1)
	switch {
	case offset < 0 || limit < 0:
		m.Raisef("Invalid request to unpack with offset of %d and limit of %d.", offset, len(data))
	case offset > len(data):
		m.Raisef("Start offset %d greater than input length %d.", offset, len(data))
	case offset == 0 && limit == 0:
		return msgpackUnpack(m)
	}
	u := unpacker{m: m, data: data[offset:]}
	m.SetTop(1)
	m.PushInt(-1)
	count := u.pushAll(limit)
	if u.data != "" {
		m.Replace(2, m.NewNumber(float64(len(data)-len(u.data))))
	}
	return 1 + count
}

type unpacker struct {
	m    *vm.Machine
	data string
}

func (u *unpacker) pushAll(limit int) (count int) {
	for ; u.data != "" && count < limit; count++ {
		if count == vm.MaxResults {
			u.m.Raisef("stack overflow (too many return values at once; use unpack_one or unpack_limit instead.)")
		}
		u.pushValue(0)
	}
	return count
}

func (u *unpacker) readBytes(n uint64) string {
	if n > uint64(len(u.data)) {
		u.m.Raisef("Missing bytes in input.")
	}
	field := u.data[:n]
	u.data = u.data[n:]
	return field
}

func (u *unpacker) readUint(size uint64) uint64 {
	return (&layout{bigEndian: true}).decodeInteger(u.readBytes(size))
}

func (u *unpacker) pushValue(depth int) {
	m := u.m
	m.CheckInterrupt()
	switch formatCode := u.readBytes(1)[0]; {
	case formatCode < packSmallMap || formatCode >= packSmallMinus:
		m.PushInt(int(int8(formatCode)))
	case formatCode < packSmallArray:
		u.pushTable(uint64(formatCode-packSmallMap), true, depth)
	case formatCode < packSmallString:
		u.pushTable(uint64(formatCode-packSmallArray), false, depth)
	case formatCode < packNil:
		m.Push(m.CopyString(u.readBytes(uint64(formatCode - packSmallString))))
	case formatCode == packNil:
		m.Push(lua.LNil)
	case formatCode == packFalse || formatCode == packTrue:
		m.Push(lua.LBool(formatCode == packTrue))
	case formatCode == packFloat:
		m.Push(m.NewNumber(float64(math.Float32frombits(uint32(u.readUint(4))))))
	case formatCode == packDouble:
		m.Push(m.NewNumber(math.Float64frombits(u.readUint(8))))
	case formatCode-packUint8 < 4:
		m.Push(m.NewNumber(float64(u.readUint(1 << (formatCode - packUint8)))))
	case formatCode-packInt8 < 4:
		size := uint64(1) << (formatCode - packInt8)
		m.Push(m.NewNumber(float64(int64(u.readUint(size)) << (64 - 8*size) >> (64 - 8*size))))
	case formatCode-packString8 < 3:
		m.Push(m.CopyString(u.readBytes(u.readUint(1 << (formatCode - packString8)))))
	case formatCode >= packArray16:
		u.pushTable(u.readUint(2<<(formatCode%2)), formatCode >= packMap16, depth)
	default:
		m.Raisef("Bad data format in input.")
	}
}

func (u *unpacker) pushTable(entries uint64, isMap bool, depth int) {
	m := u.m
	if depth == m.MaxDepth() {
		m.Raisef("Found too many nested data structures (%d)", depth+1)
	}
	t := m.NewArray(int(min(entries, 16)))
	m.Push(t)
	for i := range entries {
		if isMap {
			u.pushValue(depth + 1)
		} else {
			m.PushInt(int(i) + 1)
		}
		u.pushValue(depth + 1)
		m.Store(t, m.Get(-2), m.Get(-1))
		m.Pop(2)
	}
}
