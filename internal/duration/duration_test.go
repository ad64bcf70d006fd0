package duration_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/goccy/go-yaml"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tollboard/tollboard/internal/duration"
)

func TestParse(t *testing.T) {
	for text, expected := range map[string]string{
		"500ms": "500ms", "60": "1m", "0.25": "250ms", "1h30m": "90m", "7d": "7d", "2w": "14d", "0": "0s",
		" 2 Hours ": "2h", "1.5H": "90m", "1 day 12 h": "36h", "1500us": "1.5ms", "10950d": "10950d",
	} {
		actual, err := duration.Parse(text)
		require.NoError(t, err, text)
		assert.Equal(t, expected, actual.String(), text)
	}
	for text, expected := range map[string]string{
		"": "not a duration", "-1s": "not a duration", "m": "not a duration", "1h30": "not a duration",
		"1,5s": "not a duration", "1 month": "not a duration", "1M": "minutes or months", "999999d": "290 years",
	} {
		_, err := duration.Parse(text)
		assert.ErrorContains(t, err, expected, text)
	}
}

func TestJSONAndYAMLTakeTextOrSeconds(t *testing.T) {
	for _, unmarshal := range []func([]byte, any) error{json.Unmarshal, yaml.Unmarshal} {
		var actual []duration.Duration
		require.NoError(t, unmarshal([]byte(`["90s", 90, "90", 90.0]`), &actual))
		require.Len(t, actual, 4)
		for _, d := range actual {
			assert.Equal(t, 90*time.Second, d.Std())
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("1h 30.5 min")
	f.Fuzz(func(t *testing.T, text string) {
		d, err := duration.Parse(text)
		if err != nil {
			return
		}
		require.GreaterOrEqual(t, d.Std(), time.Duration(0))
		again, err := duration.Parse(d.String())
		require.NoError(t, err)
		assert.InDelta(t, float64(d), float64(again), float64(d)/1e15)
	})
}
