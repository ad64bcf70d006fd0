package validation_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/tollboard/tollboard/internal/apierror"
	"github.com/tollboard/tollboard/internal/validation"
)

func init() {
	validation.RegisterStringTag("test_lowercase", "lowercase text", func(text string) bool { return text == strings.ToLower(text) })
}

type Item struct {
	Key  string `json:"key" validate:"required,max_bytes=4,utf8"`
	Cost int64  `json:"cost" validate:"omitempty,min=2,max=9"`
}

type request struct {
	Item
	Items []Item `json:"items" validate:"max=2,dive"`
	Mode  string `validate:"omitempty,oneofci=fast safe,test_lowercase"`
}

func TestErrorsNameTheFieldTheBoundAndTheValue(t *testing.T) {
	valid := Item{Key: "k"}
	require.NoError(t, validation.ValidateStruct(&request{Item: valid}))
	for expected, value := range map[string]request{
		"key: is required":                            {},
		"key: length must be at most 4 bytes, got 6":  {Item: Item{Key: "ééé"}},
		"key: must be valid UTF-8":                    {Item: Item{Key: "\xff"}},
		"items: length must be at most 2, got 3":      {Item: valid, Items: []Item{valid, valid, valid}},
		"items[1].cost: must be at most 9, got 10":    {Item: valid, Items: []Item{valid, {Key: "k", Cost: 10}}},
		`mode: must be one of fast, safe, got "slow"`: {Item: valid, Mode: "slow"},
		`mode: must be lowercase text, got "FAST"`:    {Item: valid, Mode: "FAST"},
	} {
		err := validation.ValidateStruct(value)
		assert.EqualError(t, err, expected)
		assert.Equal(t, "invalid_request", apierror.GetCode(err))
	}
	assert.EqualError(t, validation.ValidateValue("names", []string{"a", ""}, "dive,required"), "names[1]: is required")
}

func TestDerivedRulesAgreeWithTheValidator(t *testing.T) {
	keyRule, costRule := validation.DeriveRule[Item]("Key"), validation.DeriveRule[Item]("Cost")
	rapid.Check(t, func(t *rapid.T) {
		key := rapid.SliceOfN(rapid.SampledFrom([]byte("a\xc3\xa9")), 0, 6).Draw(t, "key")
		item := Item{Key: string(key), Cost: rapid.Int64Range(-2, 11).Draw(t, "cost")}
		require.Equal(t, validation.ValidateStruct(item) == nil, keyRule.AcceptsString(item.Key) && costRule.AcceptsInt(item.Cost))
	})
	assert.Panics(t, func() { validation.DeriveRule[request]("Mode") })
}
