package compiled

import (
	"encoding/binary"
	"math"
)

// AppendDouble appends the struct format "<d".
func AppendDouble(buffer []byte, n float64) []byte {
	return binary.LittleEndian.AppendUint64(buffer, math.Float64bits(n))
}

// AppendUint appends the struct format ">I" with a width of 1 to 7 bytes.
func AppendUint(buffer []byte, n float64, width int) []byte {
	return binary.BigEndian.AppendUint64(buffer, uint64(int64(n))<<(64-8*width))[:len(buffer)+width]
}

// GetPackedData returns the size bytes at a position, counted from 1.
func GetPackedData(data string, position float64, size int) string {
	offset := int(position) - 1
	if offset < 0 || offset+size > len(data) {
		raiseError("struct.unpack needs %d bytes at position %v, but the data has %d", size, position, len(data))
	}
	return data[offset : offset+size]
}

// ReadDouble reads the struct format "<d" from the start of data.
func ReadDouble(data string) float64 {
	return math.Float64frombits(binary.LittleEndian.Uint64([]byte(data[:8])))
}

// ReadUint reads all of data as a big-endian unsigned integer.
func ReadUint(data string) float64 {
	var n int64
	for i := range len(data) {
		n = n<<8 | int64(data[i])
	}
	return float64(n)
}
