package valkey

import (
	"strconv"
	"sync"

	"github.com/tollboard/tollboard/internal/hashtag"
	"github.com/tollboard/tollboard/store"
)

const slotCount = 16384

// computeSlot is the cluster's hash: CRC-16/XMODEM of the key, or of its first
// non-empty {tag}.
func computeSlot(key string) int {
	key = hashtag.GetTag(key)
	var crc uint16
	for i := range len(key) {
		x := crc>>8 ^ uint16(key[i])
		x ^= x >> 4
		crc = crc<<8 ^ x<<12 ^ x<<5 ^ x
	}
	return int(crc % slotCount)
}

// getFenceKey returns a scratch key that lies in the slot.
func getFenceKey(slot int) string {
	return store.Key("fence", strconv.Itoa(int(getSlotTags()[slot])))
}

// getSlotTags holds, for each slot, a number whose digits hash to it.
var getSlotTags = sync.OnceValue(func() *[slotCount]int32 {
	var tags [slotCount]int32
	for n, missing := 1, slotCount; missing > 0; n++ {
		if tag := &tags[computeSlot(strconv.Itoa(n))]; *tag == 0 {
			*tag = int32(n)
			missing--
		}
	}
	return &tags
})
