package scripting_test

import (
	"math/rand/v2"
	"regexp"
	"strings"
)

// grammar maps a nonterminal to its productions, which refer to nonterminals as $name. The
// first production of each must terminate.
type grammar map[string][]string

var reference = regexp.MustCompile(`\$[a-z]+`)

func (g grammar) expandProduction(rng *rand.Rand, form string, depth int) string {
	return reference.ReplaceAllStringFunc(form, func(name string) string {
		productions := g[name[1:]]
		if depth <= 0 && !strings.Contains(productions[0], "$") {
			productions = productions[:min(len(productions), countLeadingTerminals(productions))]
		} else if depth <= 0 {
			productions = productions[:1]
		}
		return g.expandProduction(rng, productions[rng.IntN(len(productions))], depth-1)
	})
}

func countLeadingTerminals(productions []string) (n int) {
	for n < len(productions) && !reference.MatchString(productions[n]) {
		n++
	}
	return n
}

func splitFields(s string) []string { return strings.Fields(s) }

// prelude defines show, which writes values exactly, in an order that does not
// depend on how a table is hashed.
const prelude = `
local function show(...)
  local out = {}
  for i = 1, select('#', ...) do
    local v = select(i, ...)
    if type(v) == 'table' then
      local entries = {}
      for key, item in pairs(v) do entries[#entries + 1] = show(key) .. '=' .. show(item) end
      table.sort(entries)
      out[i] = '{' .. table.concat(entries, ' ') .. '}'
    elseif type(v) == 'number' then
      out[i] = v ~= v and 'nan' or v == 0 and '0' or string.format('%.17g', v)
    elseif type(v) == 'string' then
      out[i] = '"' .. v .. '"'
    elseif type(v) == 'function' or type(v) == 'userdata' then
      out[i] = type(v)
    else
      out[i] = tostring(v)
    end
  end
  return table.concat(out, ',')
end
`

// programs exercises the compiler: scopes, registers, jumps and upvalues.
// a, b and c hold numbers; x, y and z hold anything but a table that is
// written to.
var programs = grammar{
	"script": {`local a, b, c, x, y, z = 1, 2, 3, nil, false, 's'
local t, log, later, fuel = {10, 20, k = 30}, {}, {}, 40
local function note(...) log[#log + 1] = show(...) return ... end
local function none() end
local function two() a = a + 1 return a, b end
local function burn() fuel = fuel - 1 return fuel < 0 end
local function main(a, x, ...) $block $block end
note(main(b, z, 7, nil, 9))
local function plain(y, b) $fixed $fixed end
note(plain(x, 5))
for i = 1, #later do note(later[i]()) end
return show(a, b, c, x, y, z, t) .. table.concat(log, ';')`},
	"fixed": {"a = $n", "b = (note($n))", "b = $v and $n or note(b)", "y, b = b, $n", "b = (two()) + b", "note(y, b)"},
	"block": {"$s", "$s $s", "$s $s $s"},
	"s": {
		"note($list)", "$num = $n", "$any = $v", "t[$key] = $v", "t.k = $v",
		"$num, $num = $n, $n", "$any, $any, $any = $list", "$any = $list", "$num, t[$num], $any = $n, $list",
		"t[1], t.k, $any = $list", "local $any", "local $num = $n", "local x, y, z = $list", "local $any = $list",
		"do $block end", "if $v then $block end", "if $v then $block elseif $v then $block else $block end",
		"while $v do if burn() then break end $loop end", "repeat $loop until burn() or $v",
		"repeat local z = $v $loop until z or burn()", "for $num = $small, $small do $loop end",
		"for $num = $small, $small, $step do $loop end", "for $num, $any in ipairs({$n, $n}) do $loop end",
		"for $num in next, {$n} do $loop end", "for y in tostring($small):gmatch('.') do $loop end",
		"for y, z in pairs({k = $n}) do $loop end", "for _ in pairs(t) do break end", "while true do break end",
		"later[#later + 1] = function() $num = $num + 1 return a, b, c, x, y, z end",
		"note((pcall(function(...) $block if $v then error('stop') end $block end, $list)))",
		"note(xpcall(function(...) $block error($small .. '', 0) end, function(e) $num = 5 return e, 1 end))",
		"do local function f(c, ...) if c < 1 then return $list end return f(c - 1, $list) end note(f(2, $list)) end",
		"do local note = function(...) return note('inner', ...) end note($list) end",
		"do local o = {n = $n} function o:get(...) return self.n, ... end function o.id(v) return v end note(o.id($v), o:get($list)) end",
		"note((function(...) return arg.n, arg[1], arg[2] end)($list))",
		"if $v then return $list end",
	},
	"loop": {"$block", "$block if $v then break end $block", "if $v then local c = $n later[#later + 1] = function() return c end break end $block", "do break end"},
	"list": {"$v", "$v, $v", "$v, $v, $v", "$many", "$v, $many", "$many, $v"},
	"many": {"...", "none()", "two()", "unpack({$n, $n})", "select(2, $v, $list)", "note($list)"},
	"v": {
		"x", "y", "z", "nil", "true", "false", "'s'", "1", "$n", "t[$key]", "(...)", "($many)", "not $v", "($v)",
		"$v and $v", "$v or $v", "($v and $v or $v)", "($v or $v) and ($v or $v)", "not ($v and $v)", "($v) == ($v)", "$n < $n", "$n >= $n",
		"$small .. 's' .. $small", "{$fields}", "{$fields, $many}", "{$long, $fields}", "{$long, $many}",
	},
	"fields": {"$v", "$v, $v", "k = $v", "$v, k = $many", "[-$small] = $v, $v", "[$small + 1000] = $v; j = $v"},
	"long":   {strings.Repeat("1, ", 47) + "a", strings.Repeat("2, ", 48) + "b", strings.Repeat("3, ", 49) + "c", strings.Repeat("4, ", 99) + "a"},
	"n": {
		"a", "b", "c", "1", "2.5", "0x10", "007", "$n + $n", "$n - $n", "($n) * ($n) % 1000", "($n) / 4", "($n) % -7", "$small ^ 2", "- $n", "'3' + $n",
		"($v and $n or $n)", "(two())", "select('#', $list)", "#tostring($small)", "(note($n))",
	},
	"num": splitFields("a b c"), "any": splitFields("x y z"), "key": splitFields("1 2 3 'k' 'j' a"),
	"small": splitFields("1 2 3 '2'"), "step": splitFields("1 -1 2 0.5 '1'"),
}

// libraries exercises the builtins. Each call yields its results, or just the
// fact of an error.
var libraries = grammar{
	"script": {"local function try(f) local r = {pcall(f)} return r[1] and show(r) or 'error' end return try(function() return $call end)"},
	"call": {
		"tostring($number)", "'' .. $number", "tonumber($numeral)", "tonumber($numeral, $base)", "$numeral + 0", "- $numeral",
		"$number % $number", "select($int, 1, 2, 3)", "unpack({1, 2, 3}, $int, $int)",
		"string.format('%$flag$flag$width$precision$verb|', $number)", "string.format('%$flag$width$precision$textverb|', $text)",
		"string.sub($text, $int, $int)", "string.byte($text, $int, $int)", "string.rep($text, $int)", "string.char($int, $int)",
		"($text):upper(), ($text):lower(), ($text):reverse(), ($text):len()", "$text < $text",
		"string.find($text, '$pattern')", "string.find($text, '$pattern', $int)", "string.find($text, $text, $int, true)",
		"string.match($text, '$pattern', $int)", "string.gsub($text, '$pattern', $replacement)", "string.gsub($text, '$pattern', '-', $int)",
		"(function() local r = {} for a, b in string.gmatch($text, '$pattern') do r[#r + 1] = {a, b} end return r end)()",
		"math.$exact($number)", "math.$pair($number, $number)", "string.format('%.13g', math.$inexact($number))",
		"string.format('%.13g %.13g', math.abs($number) ^ ($number), ($number) ^ math.floor($int))", "(function() math.randomseed($int) return math.random(), math.random(100), math.random($int, 9) end)()",
		"(function(t) table.insert(t, $index, 'new') return t end)({1, 2, 3})", "(function(t) return t, table.remove(t, $int) end)({1, 2, 3})",
		"table.concat({$scalar, $scalar, $scalar}, $text, $int, $int)", "table.maxn({[$int] = 1, [2.5] = 2})",
		"(function(t) table.sort(t, function(a, b) return a % 3 < b % 3 end) return t end)({$ints, $ints, $ints})",
		"bit.$bitop($number, $number)", "bit.tohex($number, $int)",
		"struct.pack('$layout$layout$layout', $integer, $integer, $integer)", "struct.size('$layout$layout$layout')",
		"struct.unpack('$layout$layout', '\\1\\2\\200\\4\\0abcdefgh\\255\\0ijklmnopq', $index)", "struct.pack('c$index s c0', $text, $text, $text)",
		"cjson.encode($value)", "cjson.decode(cjson.encode($value))", "cjson.decode([==[ $json ]==])", "cjson.decode([==[$token$token$token]==])",
		"cmsgpack.pack($value, $value)", "cmsgpack.unpack(cmsgpack.pack($value, $value))", "cmsgpack.unpack(string.char($byte, $byte, $byte, $byte, $byte))",
		"cmsgpack.unpack_limit(cmsgpack.pack(1, 'a', {2}), $int, $int)", "cmsgpack.unpack_one(cmsgpack.pack(1, 'a', {2}), $int)",
		"redis.sha1hex($scalar)", "redis.call('echo', $integer / 8)",
	},
	"number": {
		"$integer", "0.1", "1/3", "2.5", "0.5", "1e15", "1e14", "123456.789e3", "1e-5", "1e100", "5e-324", "2^53", "2^63", "math.huge",
		"1700000000123.456", "'12'", "(- $number)", "$digit$digit$digit.$digit$digit$digit$digit", "$digit.$digit$digit*10^$digit",
	},
	"integer": splitFields("0 1 -1 7 127 128 -32 -33 -128 -129 255 256 65535 65536 -32769 2147483648 4294967296 -2147483649 1700000000123"),
	"int":     splitFields("1 0 2 3 4 -1 -2 -4 9 -9 1.9 '2'"),
	"ints":    {"$digit, $digit$digit, $digit, $digit$digit", "$digit"},
	"index":   splitFields("1 2 3 4"),
	"digit":   splitFields("1 0 2 3 4 5 6 7 8 9"),
	"byte":    splitFields("1 0 97 129 130 144 146 161 162 192 194 195 196 202 204 205 208 209 210 217 218 220 222 224 255"),
	"base":    splitFields("2 8 10 16 36"),
	"numeral": {"'$piece'", "'$piece$piece'", "'$piece$piece$piece'"},
	"piece":   {"1", "0", "9", "10", " ", "\\t", "-", "+", ".", "e", "E2", "0x", "f", "p1", "_", "inf", "b", "1e999"},
	"flag":    {"", "", "-", "+", " ", "0", "#"}, "width": {"", "1", "7", "20"}, "precision": {"", "", ".", ".0", ".3", ".17"},
	"verb": splitFields("d i u o x X e E f g G s"), "textverb": splitFields("s q s d"),
	"text":        {"''", "'hello world'", "'a.b-c]'", "'(a(b))aa'", "'k=1, K=22'", "'\\200\\n\\0\"/'", "'aaa'", "'a'", "12.5"},
	"pattern":     {"$item", "$item$item", "$item$item$item", "^$item$item", "$item$item$", "($item)$item", "($item)$item%1", "()$item()", "(($item)$item)"},
	"item":        {"$class", "$class*", "$class+", "$class-", "$class?", "%b()", "%f[%w]", "$class", "$broken"},
	"class":       splitFields("a . %a %d %s %w %W %p %l %U %x %c %z %. %] [ab] [^a] [a-k] []] [%a-] [a-] [^%s] = ] ^"),
	"broken":      splitFields("a % [a ( ) %b %f %2 [^ *"),
	"replacement": splitFields("'x' '%0%0' '<%1>' '%2' '%%' '%.' '' 5 {a='A',k=false,aaa=1} string.upper string.len"),
	"exact":       splitFields("floor ceil abs sqrt modf frexp deg rad"), "pair": splitFields("fmod min max"), "inexact": splitFields("exp log log10"),
	"bitop":  splitFields("band bor bxor lshift rshift arshift rol ror bnot bswap tobit"),
	"layout": splitFields("b B h H i I i1 I3 l L d f x >h >I4 <i2 >d !4i !d >l"),
	"scalar": {"$text", "$number", "true"},
	"value":  {"$scalar", "{}", "{$value, $value}", "{k = $value}", "{[2] = $value}", "{[$integer] = $value}", "{[1.5] = false}", "cjson.null", "string.rep('x', 300)"},
	"json":   {"1", "-0.5e3", "true", "null", `"a\u00e9\n\/"`, `"\ud83d\ude00"`, "[]", "{}", "[$json, $json]", `{"k": $json, "j" : $json}`, "[$token]"},
	"token":  splitFields(`1 [ ] { } , : " "a" \ \u12 - + 0x1 .5 1. 1e nul nan Infinity true 01 "\ud83d" "\q"`),
}

// tables exercises the ways in which keys move between a table's array part and hash part.
// It avoids #t, which Lua leaves undefined for a table with holes.
var tables = grammar{
	"script": {"local t, log = {$start}, {} $steps $steps $steps return show(t, log, getmetatable(t))"},
	"start":  {"", "1, 2, 3", "1, nil, 3, k = 4", "[3] = 3, [2] = 2, 1", "[0] = 0, [9000] = 9"},
	"steps":  {"$step $step $step $step"},
	"step": {
		"t[$key] = $value", "t[$key] = $value", "t[$key] = $value", "rawset(t, $key, $value)", "t[$key], t[$key] = t[$key], t[$key]",
		"log[#log + 1] = show(t[$key], rawget(t, $key), setmetatable({}, {__index = t})[$key], table.maxn(t), unpack(t, 1, 6))",
		"for i = $last, 1, -1 do t[i] = i end", "for i, v in ipairs(t) do log[#log + 1] = v end",
		"do local n = 0 for k, v in pairs(t) do n = n + 1 if $selected then t[k] = $value end end log[#log + 1] = n end",
		"setmetatable(t, $meta)", "log[#log + 1] = #cmsgpack.pack(t)",
	},
	"key": splitFields("1 2 3 4 5 6 0 -1 2.5 'k' 300 4000000"), "value": splitFields("nil nil 7 false 'v'"), "last": splitFields("2 5"),
	"selected": {"true", "k == 3", "k ~= 1", "v == 7"}, "meta": {"nil", "{}"},
}

func generateScript(g grammar, seed uint64, depth int) string {
	rng := rand.New(rand.NewPCG(seed, 0))
	return prelude + g.expandProduction(rng, "$script", depth)
}
