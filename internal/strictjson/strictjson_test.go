package strictjson_test

import (
	"encoding/json"
	"net/netip"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/internal/apierror"
	"github.com/tollboard/tollboard/internal/strictjson"
)

type order struct {
	Key    string     `json:"key"`
	Cost   *int64     `json:"cost"`
	Dry    bool       `json:"dry"`
	From   netip.Addr `json:"from"`
	Checks []order    `json:"checks"`
}

var invalidInputs = map[string]string{
	`{"kye":"a"}`:                   `unknown field "kye": the fields are checks, cost, dry, from, key`,
	`{"Key":"a"}`:                   `unknown field "Key"`,
	`{"checks":[{},{"x":1}]}`:       `unknown field "checks[1].x"`,
	`{"key":"a","key":"b"}`:         `key: is a duplicate field`,
	`{"key":7}`:                     `key: must be a string, got a number`,
	`{"cost":1.5}`:                  `cost: must be an integer, got 1.5`,
	`{"cost":"1"}`:                  `cost: must be an integer, got a string`,
	`{"cost":99999999999999999999}`: `cost: must be between -9223372036854775808 and 9223372036854775807, got 99999999999999999999`,
	`{"dry":"yes"}`:                 `dry: must be true or false`,
	`{"from":1}`:                    `from: must be a string`,
	`{"from":"here"}`:               `from: ParseAddr("here")`,
	`{"key":true}`:                  `key: must be a string, got true`,
	`{"checks":{}}`:                 `checks: must be an array, got an object`,
	`[]`:                            `top-level value: must be an object, got an array`,
	`{"key":"a"`:                    `not JSON: unexpected end of input`,
	`{} {}`:                         `not JSON: invalid character '{'`,
	`{key:"a"}`:                     `not JSON: invalid character 'k'`,
	"{\"key\":\"\xff\"}":            `not JSON: invalid UTF-8`,
	`{"key":"\ud800"}`:              `not JSON: invalid surrogate pair`,
}

func TestErrorsNameTheCause(t *testing.T) {
	for text, expected := range invalidInputs {
		err := strictjson.Unmarshal([]byte(text), new(order))
		assert.ErrorIs(t, err, apierror.Invalid, text)
		assert.ErrorContains(t, err, expected, text)
	}
}

// Whatever is accepted, the standard library reads in the same way.
func FuzzAtLeastAsStrictAsTheStandard(f *testing.F) {
	f.Add(`{"key":"é\n","cost":-3,"dry":true,"from":"::1","checks":[{"key":"b"}]}`)
	for text := range invalidInputs {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var actual, expected order
		if err := strictjson.Unmarshal([]byte(text), &actual); err != nil {
			require.ErrorIs(t, err, apierror.Invalid)
			return
		}
		require.True(t, utf8.ValidString(text))
		require.NoError(t, json.Unmarshal([]byte(text), &expected))
		require.Equal(t, expected, actual)
	})
}
