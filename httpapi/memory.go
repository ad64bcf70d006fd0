package httpapi

// A request reserves memory from the buffer budget before it allocates: for its
// body, for its decoded form and for its response. This file has the estimates.

import (
	"bytes"

	"github.com/tollboard/tollboard/httpapi/internal/transport"
	"github.com/tollboard/tollboard/internal/budget"
	"github.com/tollboard/tollboard/leaderboard"
)

// BufferBudget bounds the memory that connections, requests and responses occupy.
type BufferBudget = budget.Budget

// NewBufferBudget returns a budget of size bytes, for [Options].
func NewBufferBudget(size int64) *BufferBudget { return budget.New(size) }

const (
	// streamOverheadSize is a stream's goroutines and transport buffers.
	streamOverheadSize = 32 << 10
	// delegatedResponseSize is the response of a net/http handler, such as the metrics handler.
	delegatedResponseSize = 128 << 10
)

// reserveResponse resizes the account to the request plus a response of responseSize
// bytes, which is all that stays allocated while the client reads.
func (x *exchange) reserveResponse(responseSize int) error {
	return x.memory.Resize(x.requestSize + responseSize)
}

// freeLargeBody frees a body that has been decoded. Its reservation then covers
// the store's copy of the request in the log.
func (x *exchange) freeLargeBody() {
	if len(x.body) <= transport.MaxReusedBufferSize {
		return
	}
	x.body = nil
	x.FreeBody()
}

// estimateDecodedSize returns the memory that decoding and processing a JSON body
// takes. That depends more on the count of its values than on its length.
func estimateDecodedSize(body []byte) int {
	const valueSize, structSize = 64, 384
	size, isInString := len(body), false
	for i := 0; i < len(body); i++ {
		switch c := body[i]; {
		case c == '"':
			isInString = !isInString
		case isInString && c == '\\':
			i++
		case isInString:
		case c == ',' || c == '[':
			size += valueSize
		case c == '{' || c == 'n': // null decodes to a zero struct.
			size += structSize
		}
	}
	return size
}

// estimateBatchLength returns a capacity for the items of a batch, so that decoding
// does not grow their slice repeatedly.
func (x *exchange) estimateBatchLength() int {
	const maxEstimate = 128 // The slice is allocated before its memory is reserved.
	return min(bytes.Count(x.body, []byte("{")), maxEstimate)
}

// estimateImportSize returns the memory of the rows that an import parses and sorts.
func estimateImportSize(file []byte) int {
	const rowSize = 64
	return len(file) + rowSize*bytes.Count(file, []byte("\n"))
}

// estimatePageSize returns the memory of entryCount leaderboard entries of the
// maximum size, as read from the store and as JSON. A page of the default length
// needs no reservation until its actual size is known.
func estimatePageSize(entryCount int, hasProfiles bool) int {
	if entryCount <= leaderboard.DefaultPageSize {
		return 0
	}
	entrySize := leaderboard.MaxPlayerSize + leaderboard.MaxMetadataSize
	if hasProfiles {
		entrySize += leaderboard.MaxProfileSize
	}
	return 2 * entrySize * min(entryCount, leaderboard.MaxPageSize)
}

// estimateExportSize returns the memory of an export: one page, and the set of
// the players that it has written.
func estimateExportSize(playerCount int) int {
	const setEntrySize = 24
	return estimatePageSize(playerCount, false) + setEntrySize*playerCount
}

// replyReserver reserves memory for a store's replies while they are built.
type replyReserver struct {
	memory   *budget.Account
	baseSize int
	err      error // the first rejection
}

func (x *exchange) newReplyReserver() *replyReserver {
	return &replyReserver{memory: x.memory, baseSize: x.memory.GetSize()}
}

// reserveReplies counts replySize twice, for the values and for their JSON.
func (r *replyReserver) reserveReplies(replySize int) bool {
	if r.err == nil {
		r.err = r.memory.Resize(r.baseSize + 2*replySize)
	}
	return r.err == nil
}
