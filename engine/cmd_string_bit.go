package engine

import (
	"bytes"
	"crypto/subtle"
	"encoding/binary"
	"math/bits"
	"sync"

	"github.com/tollboard/tollboard/engine/internal/cpucache"
	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/internal/number"
)

// Bits are numbered from the most significant of a string's first byte.

func bitCommands() []Command {
	return []Command{
		{Name: "getbit", Syntax: "key offset", Arity: 3, Flags: ReadOnly, Keys: firstKey, Run: getbit},
		{Name: "setbit", Syntax: "key offset value", Arity: 4, Flags: Write | DenyOOM | AmplifiesMemory, Keys: firstKey, Run: setbit},
		{Name: "bitcount", Syntax: "key [start end [BYTE | BIT]]", Arity: -2, Flags: ReadOnly, Keys: firstKey, Run: bitcount},
		{Name: "bitpos", Syntax: "key bit [start [end [BYTE | BIT]]]", Arity: -3, Flags: ReadOnly, Keys: firstKey, Run: bitpos},
		{
			Name: "bitop", Syntax: "AND | OR | XOR | NOT destination key [key ...]", Arity: -4,
			Flags: Write | DenyOOM | AmplifiesMemory, Keys: KeySpec{First: 2, Last: -1, Step: 1}, Run: bitop,
		},
	}
}

func parseBitOffset(arg string) (int, error) {
	offset, ok := number.ParseInt(arg)
	if !ok || offset < 0 || offset/8 >= MaxStringLen {
		return 0, reply.Error("ERR bit offset is not an integer or out of range")
	}
	return int(offset), nil
}

func getBitMask(offset int) byte { return 0x80 >> (offset % 8) }

func isBitSet(value []byte, offset int) bool {
	return offset/8 < len(value) && value[offset/8]&getBitMask(offset) != 0
}

func getbit(c *Call) error {
	offset, err := parseBitOffset(c.Args[2])
	if err != nil {
		return err
	}
	value, _, err := c.Tx.String(c.Args[1])
	if err == nil {
		c.WriteFlag(isBitSet(value, offset))
	}
	return err
}

func setbit(c *Call) error {
	offset, err := parseBitOffset(c.Args[2])
	if err != nil {
		return err
	} else if c.Args[3] != "0" && c.Args[3] != "1" {
		return reply.Error("ERR bit is not an integer or out of range")
	}
	value, _, err := c.Tx.String(c.Args[1])
	if err == nil {
		err = c.checkPaddingMemory(value, offset/8)
	}
	if err != nil {
		return err
	}
	previousBit, within := isBitSet(value, offset), offset/8 < len(value)
	var octet byte
	if within {
		octet = value[offset/8]
	}
	changes := previousBit != (c.Args[3] == "1")
	if changes {
		octet ^= getBitMask(offset)
	}
	if changes || !within || c.Tx.Encoding(c.Args[1]) != "raw" {
		c.Tx.WriteString(c.Args[1], offset/8, string([]byte{octet}))
	}
	c.WriteFlag(previousBit)
	return nil
}

// bitRange is the optional "start [end [BYTE | BIT]]" of BITCOUNT and BITPOS.
type bitRange struct {
	start, end int64
	unit       int // bits
}

func parseBitRange(args []string) (r bitRange, err error) {
	r = bitRange{end: -1, unit: 8}
	if len(args) > 3 {
		return r, errSyntax
	}
	for i, end := range []*int64{&r.start, &r.end}[:min(len(args), 2)] {
		if *end, err = parseInt(args[i]); err != nil {
			return r, err
		}
	}
	switch {
	case len(args) < 3 || isKeyword(args[2], "byte"):
	case isKeyword(args[2], "bit"):
		r.unit = 1
	default:
		return r, errSyntax
	}
	return r, nil
}

// getBitOffsets returns the offsets of the range's first bit and of the one past it.
func (r bitRange) getBitOffsets(value []byte) (from, to int) {
	first, count := normalizeStringRange(r.start, r.end, 8*len(value)/r.unit)
	return first * r.unit, (first + count) * r.unit
}

func bitcount(c *Call) error {
	value, exists, err := c.Tx.String(c.Args[1])
	if err != nil {
		return err
	}
	r, err := parseBitRange(c.Args[2:])
	switch {
	case !exists:
	case len(c.Args) == 3:
		return errSyntax
	case err != nil:
		return err
	}
	if !exists || r.end < r.start && r.start < 0 {
		c.Int(0)
		return nil
	}
	from, to := r.getBitOffsets(value)
	c.WriteCount(countOnes(value, from, to))
	return nil
}

// countOnes counts the bits that are set, from one offset up to another.
func countOnes(value []byte, from, to int) (ones int) {
	if from == to {
		return 0
	}
	first, last := from/8, (to-1)/8
	ones -= bits.OnesCount8(value[first]>>(8-from%8)) + bits.OnesCount8(value[last]<<(to-8*last))
	rest := value[first : last+1]
	cpucache.Prefetch(rest, 32*cpucache.LineSize)
	for ; len(rest) >= 32; rest = rest[32:] {
		ones += bits.OnesCount64(readUint64(rest)) + bits.OnesCount64(readUint64(rest[8:])) +
			bits.OnesCount64(readUint64(rest[16:])) + bits.OnesCount64(readUint64(rest[24:]))
	}
	for _, octet := range rest {
		ones += bits.OnesCount8(octet)
	}
	return ones
}

func bitpos(c *Call) error {
	bit, err := parseInt(c.Args[2])
	if err != nil {
		return err
	} else if bit != 0 && bit != 1 {
		return reply.Error("ERR The bit argument must be 1 or 0.")
	}
	value, exists, err := c.Tx.String(c.Args[1])
	if err != nil {
		return err
	} else if !exists {
		c.Int(-bit) // An absent key reads as all zeros.
		return nil
	}
	r, err := parseBitRange(c.Args[3:])
	if err != nil {
		return err
	}

	from, to := r.getBitOffsets(value)
	offset, withoutBit := from, byte(bit-1)
	for offset < to && isBitSet(value, offset) != (bit == 1) {
		if offset++; offset%8 == 0 {
			offset += 8 * countLeadingBytes(value[offset/8:to/8], withoutBit)
		}
	}
	// With no end given, zeros are taken to follow the string.
	if hasNoEnd := len(c.Args) < 5; offset == to && (bit == 1 || !hasNoEnd || from == to) {
		offset = -1
	}
	c.WriteCount(offset)
	return nil
}

// countLeadingBytes returns how many bytes at the start of value are this one.
func countLeadingBytes(value []byte, octet byte) (n int) {
	for _, stride := range [...]int{4096, 64} { // Count compares many bytes at once.
		for n+stride <= len(value) && bytes.Count(value[n:n+stride], []byte{octet}) == stride {
			n += stride
		}
	}
	for n < len(value) && value[n] == octet {
		n++
	}
	return n
}

// bitOperator combines a value into a result that is at least as long.
type bitOperator func(result, value []byte)

var bitOperators = map[string]bitOperator{"and": andBytes, "or": orBytes, "xor": xorBytes, "not": notBytes}

// andBytes and orBytes are separate loops, to avoid a call for each word.
func andBytes(result, value []byte) {
	clear(result[len(value):])
	i := 0
	for ; i+32 <= len(value); i += 32 {
		r, v := (*[32]byte)(result[i:i+32]), (*[32]byte)(value[i:i+32])
		writeUint64(r[:], readUint64(r[:])&readUint64(v[:]))
		writeUint64(r[8:], readUint64(r[8:])&readUint64(v[8:]))
		writeUint64(r[16:], readUint64(r[16:])&readUint64(v[16:]))
		writeUint64(r[24:], readUint64(r[24:])&readUint64(v[24:]))
	}
	for ; i < len(value); i++ {
		result[i] &= value[i]
	}
}

func orBytes(result, value []byte) {
	i := 0
	for ; i+32 <= len(value); i += 32 {
		r, v := (*[32]byte)(result[i:i+32]), (*[32]byte)(value[i:i+32])
		writeUint64(r[:], readUint64(r[:])|readUint64(v[:]))
		writeUint64(r[8:], readUint64(r[8:])|readUint64(v[8:]))
		writeUint64(r[16:], readUint64(r[16:])|readUint64(v[16:]))
		writeUint64(r[24:], readUint64(r[24:])|readUint64(v[24:]))
	}
	for ; i < len(value); i++ {
		result[i] |= value[i]
	}
}

func xorBytes(result, value []byte) { subtle.XORBytes(result, result, value) }

func notBytes(result, value []byte) {
	for ones := bytes.Repeat([]byte{0xFF}, 1024); len(value) > 0; {
		n := subtle.XORBytes(result, value, ones)
		result, value = result[n:], value[n:]
	}
}

func writeUint64(b []byte, w uint64) { binary.LittleEndian.PutUint64(b, w) }

func readUint64(b []byte) uint64 { return binary.LittleEndian.Uint64(b) }

var bitScratch = sync.Pool{New: func() any { return new([]byte) }}

func bitop(c *Call) error {
	name, sources := toLowerASCII(c.Args[1]), c.Args[3:]
	combine := bitOperators[name]
	if combine == nil {
		return errSyntax
	} else if name == "not" && len(sources) > 1 {
		return reply.Error("ERR BITOP NOT must be called with a single source key.")
	}
	scratch := bitScratch.Get().(*[]byte)
	defer bitScratch.Put(scratch)
	result := (*scratch)[:0]
	for i, key := range sources {
		value, _, err := c.Tx.String(key)
		if err != nil {
			return err
		}
		if i == 0 {
			result = append(result, value...)
		}
		if i > 0 || name == "not" {
			result = append(result, make([]byte, max(len(value)-len(result), 0))...)
			combine(result, value)
		}
	}
	*scratch = result
	c.Tx.PutBytes(c.Args[2], result)
	c.WriteCount(len(result))
	return nil
}
