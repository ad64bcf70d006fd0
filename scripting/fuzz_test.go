package scripting_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tollboard/tollboard/scripting"
)

var smallBudgetOptions = scripting.Options{Timeout: 200 * time.Millisecond, MaxMemory: 1 << 20}

// A panic in Go would reach the script's caller as one of these.
const goPanic = `runtime error|cannot be compiled|interface conversion`

func FuzzEval(f *testing.F) {
	for _, tc := range readCases(f) {
		f.Add(tc.script)
	}
	f.Fuzz(func(t *testing.T, script string) {
		assert.NotRegexp(t, goPanic, newClient(t, smallBudgetOptions).evalScript(script).Text)
	})
}

// FuzzParsers gives two strings to each builtin that parses one.
func FuzzParsers(f *testing.F) {
	f.Add("(%a+)=%b()%f[%w]%1[^a-c]-$", "k=(1)k")
	f.Add("%-8.3f %#x %5s %q", "12.5")
	f.Add(">!4 I3 d s B c0", "\x00\x00\x01\x00")
	f.Add(`{"a":[1e3,"\ud83d\ude00",null]}`, "\x82\xa1a\xcd\x01\x02\x01\xdc\x00\x01\xc0")
	c := newClient(f, smallBudgetOptions)
	f.Fuzz(func(t *testing.T, format, data string) {
		for _, call := range []string{
			"string.gsub(b, a, a)", "string.find(b, a, -3)", "string.format(a, b, b, b, b)", "struct.unpack(a, b)",
			"struct.pack(a, b, b, b)", "cjson.decode(a)", "cmsgpack.unpack(b)", "tonumber(a), tonumber(b, 16)",
		} {
			assert.NotRegexp(t, goPanic, c.evalScript("local a, b = unpack(ARGV) local _ = {"+call+"}", format, data).Text, call)
		}
		if json.Valid([]byte(format)) {
			assert.NotRegexp(t, "Expected .* but found (T_|invalid (token|number))", c.evalScript("cjson.decode(ARGV[1])", format).Text)
		}
	})
}
