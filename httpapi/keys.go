package httpapi

import (
	"cmp"
	"encoding/json/jsontext"
	"net/http"
	"strconv"
	"strings"

	"github.com/tollboard/tollboard/engine/reply"
	"github.com/tollboard/tollboard/internal/apierror"
	"github.com/tollboard/tollboard/internal/validation"
	"github.com/tollboard/tollboard/store"
)

const (
	defaultKeyPageSize   = 100
	defaultValuePageSize = 1000
	dataPageSizeTags     = "min=1,max=10000"
	typeTags             = "oneof=string list set hash zset"
	// maxScanSteps bounds the work that one page of a rare pattern costs.
	maxScanSteps = 100
)

// keyDocument is the response of GET and the body of PUT. The maximum TTL, 1,000
// years, cannot overflow a deadline.
type keyDocument struct {
	Key        string         `json:"key"`
	Type       string         `json:"type" validate:"oneof=string list set hash zset"`
	Encoding   string         `json:"encoding,omitzero"`
	Length     *int64         `json:"length,omitzero"`
	TTL        *int64         `json:"ttl_ms" validate:"omitnil,min=1,max=31536000000000"`
	Value      jsontext.Value `json:"value,omitzero" validate:"required"`
	NextCursor *string        `json:"next_cursor"`
}

func (s *Server) listKeys(x *exchange) (err error) {
	query := store.ScanQuery{Cursor: x.getQueryParam("cursor"), Match: x.getQueryParam("match"), Type: strings.ToLower(x.getQueryParam("type"))}
	if query.Type != "" {
		if err := validation.ValidateValue("type", query.Type, typeTags); err != nil {
			return err
		}
	}
	if query.DB, err = x.getDatabaseIndex(); err != nil {
		return err
	}
	if query.Count, err = x.getQueryInt("limit", defaultKeyPageSize, dataPageSizeTags); err != nil {
		return err
	}
	if err := s.authorizeRawAccess(x); err != nil {
		return err
	}

	var page struct {
		Keys       []binaryString `json:"keys"`
		NextCursor *string        `json:"next_cursor"`
	}
	for step := 0; step < maxScanSteps && len(page.Keys) < query.Count; step++ {
		var keys []string
		reserver := x.newReplyReserver()
		query.ReserveReplies = reserver.reserveReplies
		if keys, query.Cursor, err = s.opts.Data.Scan(x.ctx, query); err != nil {
			return cmp.Or(reserver.err, err)
		}
		for _, key := range keys {
			page.Keys = append(page.Keys, binaryString(key))
		}
		if query.Cursor == "" {
			return x.sendValue(http.StatusOK, page)
		}
	}
	page.NextCursor = &query.Cursor
	return x.sendValue(http.StatusOK, page)
}

// getAuthorizedKey returns the key that the path names, if the caller may access it.
func (s *Server) getAuthorizedKey(x *exchange) (string, error) {
	if err := s.authorizeRawAccess(x); err != nil {
		return "", err
	}
	return x.getPathParam("key"), s.authorizeKey(x.getPathParam("key"))
}

func newKeyNotFoundError(key string) error {
	return errKeyNotFound.Errorf("key: %.100q does not exist", key)
}

func (s *Server) getKey(x *exchange) (err error) {
	var page valuePage
	if page.key, err = s.getAuthorizedKey(x); err != nil {
		return err
	}
	if page.limit, err = x.getQueryInt("limit", defaultValuePageSize, dataPageSizeTags); err != nil {
		return err
	}
	if cursor := x.getQueryParam("cursor"); cursor != "" {
		if page.cursor, err = strconv.ParseUint(cursor, 10, 62); err != nil {
			return apierror.ErrInvalidRequest.Errorf("cursor: must be an unmodified next_cursor, got %.100q", cursor)
		}
	}

	// The commands depend on the type, which is known only once they have run:
	// assume a string, and retry with the actual type.
	doc := keyDocument{Key: page.key, Type: "string"}
	const maxAttempts = 10
	for range maxAttempts {
		kind, isSupported := valueTypes[doc.Type]
		if !isSupported {
			return errUnsupportedKeyType.Errorf("key: has type %s, which only /redis can read", doc.Type)
		}
		replies, err := s.runBatch(x, store.Batch{Atomic: true, ReadOnly: true, Commands: [][]string{
			{"TYPE", page.key}, {"OBJECT", "ENCODING", page.key}, {"PTTL", page.key}, {kind.lengthCommand, page.key}, kind.buildReadCommand(page),
		}})
		switch {
		case err != nil:
			return err
		case replies[0].Text == "none":
			return newKeyNotFoundError(page.key)
		case replies[0].Text != doc.Type:
			doc.Type = replies[0].Text
			continue
		}
		return sendKey(x, doc, kind, page, replies[1:])
	}
	return errKeyTypeChanged.Errorf("key: its type changed in each of %d attempts to read it; retry the request", maxAttempts)
}

func sendKey(x *exchange, doc keyDocument, kind valueType, page valuePage, replies []reply.Value) error {
	encoding, ttl, length, items := replies[0].Text, replies[1].Int, replies[2].Int, replies[3]
	if err := items.Err(); err != nil {
		return err
	}
	doc.Encoding, doc.Length = encoding, &length
	if ttl >= 0 {
		doc.TTL = &ttl
	}
	page.length = uint64(length)
	var next uint64
	if doc.Value, next = kind.renderPage(page, items); next != 0 {
		doc.NextCursor = new(strconv.FormatUint(next, 10))
	}
	return x.sendValue(http.StatusOK, doc)
}

func (s *Server) putKey(x *exchange) error {
	key, err := s.getAuthorizedKey(x)
	if err != nil {
		return err
	}
	var doc keyDocument
	if err := x.decodeBody(&doc); err != nil {
		return err
	}
	// Everything is checked first: a transaction does not roll back its DEL when a
	// later command fails.
	doc.Type = strings.ToLower(doc.Type)
	if err := validation.ValidateStruct(&doc); err != nil {
		return err
	}
	if doc.NextCursor != nil {
		return apierror.ErrInvalidRequest.Errorf("next_cursor: must be null: the body is one page of a value, and PUT replaces the entire value")
	}
	kind := valueTypes[doc.Type]
	items, err := kind.parseValue(doc.Value)
	if err != nil {
		return apierror.ErrInvalidRequest.Errorf("value: %w", err)
	}
	doc.Value = nil // The collector can free this copy while the store makes its own.
	if len(items) == 0 {
		return apierror.ErrInvalidRequest.Errorf("value: a %s cannot be empty; use DELETE", doc.Type)
	}

	commands := [][]string{{"UNLINK", key}, append([]string{kind.writeCommand, key}, items...)}
	if doc.TTL != nil {
		commands = append(commands, []string{"PEXPIRE", key, strconv.FormatInt(*doc.TTL, 10)})
	}
	if _, err := s.runBatchOrFail(x, store.Batch{Atomic: true, Commands: commands}); err != nil {
		return err
	}
	return x.sendValue(http.StatusOK, keyDocument{Key: key, Type: doc.Type, TTL: doc.TTL})
}

func (s *Server) deleteKey(x *exchange) error {
	key, err := s.getAuthorizedKey(x)
	if err != nil {
		return err
	}
	replies, err := s.runBatchOrFail(x, newCommandBatch("UNLINK", key))
	if err == nil && replies[0].Int == 0 {
		err = newKeyNotFoundError(key)
	}
	return x.sendNoContent(err)
}
