package httpapi

import (
	"bytes"
	"encoding/json/v2"

	"github.com/tollboard/tollboard/httpapi/internal/transport"
	"github.com/tollboard/tollboard/internal/apierror"
	"github.com/tollboard/tollboard/internal/strictjson"
	"github.com/tollboard/tollboard/internal/validation"
)

// decodeBody decodes the JSON body into value, and rejects unknown fields. Strings
// in value are copies.
func (x *exchange) decodeBody(value any) error {
	// Windows tools start a file with a byte order mark.
	body := bytes.TrimPrefix(x.body, []byte("\uFEFF"))
	if len(body) == 0 {
		return apierror.ErrInvalidRequest.Errorf("the body is empty: expected JSON")
	}
	if len(body) > transport.SmallMessageSize {
		if err := x.memory.Grow(estimateDecodedSize(body)); err != nil {
			return err
		}
	}
	return strictjson.Unmarshal(body, value)
}

// decodeAndValidateBody is decodeBody followed by a check of value's validate tags.
// It is for this package's types: other packages validate their own.
func (x *exchange) decodeAndValidateBody(value any) error {
	if err := x.decodeBody(value); err != nil {
		return err
	}
	return validation.ValidateStruct(value)
}

// sendValue sends value as JSON. Frequently used routes avoid its reflection: they
// append their JSON and call sendJSON.
func (x *exchange) sendValue(status int, value any) error {
	body := bytes.NewBuffer(x.getBuffer())
	if err := json.MarshalWrite(body, value, json.Deterministic(true)); err != nil {
		return err
	}
	return x.sendJSON(status, body.Bytes())
}
