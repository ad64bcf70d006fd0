package main

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/yuin/gopher-lua/ast"
)

// A struct format is "<" followed by doubles (d), or ">" followed by unsigned
// integers (B, I1 to I7). In struct.pack, either may include whole strings (c0).
var (
	formatPattern = regexp.MustCompile(`^(<(d|c0)+|>(B|I[1-7]|c0)+)$`)
	fieldPattern  = regexp.MustCompile(`[dB]|[Ic]\d`)
)

// parseFormat returns the fields of the constant format that a call starts with.
func (c *compiler) parseFormat(call *ast.FuncCallExpr) []string {
	var literal *ast.StringExpr
	if len(call.Args) > 1 {
		literal, _ = call.Args[0].(*ast.StringExpr)
	}
	if literal == nil || !formatPattern.MatchString(literal.Value) {
		c.failAt(call, "the format must be a constant that matches %s, followed by values", formatPattern)
	}
	return fieldPattern.FindAllString(strings.ReplaceAll(literal.Value, "B", "I1"), -1)
}

// compilePack calls a helper for the format, so that all arguments are evaluated
// before the runtime's buffer is used.
func (c *compiler) compilePack(call *ast.FuncCallExpr) string {
	fields := c.parseFormat(call)
	name, types := "pack_"+strings.Join(fields, ""), make([]luaType, len(fields))
	var params, body strings.Builder
	for i, field := range fields {
		switch types[i] = numberType; field[0] {
		case 'd':
			fmt.Fprintf(&body, "buffer = compiled.AppendDouble(buffer, v%d)\n", i)
		case 'I':
			fmt.Fprintf(&body, "buffer = compiled.AppendUint(buffer, v%d, %s)\n", i, field[1:])
		default:
			types[i] = stringType
			fmt.Fprintf(&body, "buffer = append(buffer, v%d...)\n", i)
		}
		fmt.Fprintf(&params, ", v%d %s", i, goTypes[types[i]])
	}
	c.program.helpers[name] = fmt.Sprintf("func %s(rt *compiled.Runtime%s) string {\nbuffer := rt.GetBuffer()\n%sreturn rt.CopyString(buffer)\n}\n\n", name, &params, &body)
	return name + "(rt, " + strings.Join(c.compileArguments(call, call.Args[1:], types), ", ") + ")"
}

func (c *compiler) compileUnpack(call *ast.FuncCallExpr) (code string, results []luaType) {
	fields := c.parseFormat(call)
	var values []string
	size := 0
	for _, field := range fields {
		switch width, _ := strconv.Atoi(field[1:]); field[0] {
		case 'd':
			values, size = append(values, fmt.Sprintf("compiled.ReadDouble(data[%d:])", size)), size+8
		case 'I':
			values, size = append(values, fmt.Sprintf("compiled.ReadUint(data[%d:%d])", size, size+width)), size+width
		default:
			c.failAt(call, "struct.unpack does not support c0: use string.sub")
		}
		results = append(results, numberType)
	}
	name := "unpack_" + strings.Join(fields, "")
	c.program.helpers[name] = fmt.Sprintf("func %s(data string, position float64) (%s) {\ndata = compiled.GetPackedData(data, position, %d)\nreturn %s\n}\n\n",
		name, strings.Repeat("float64,", len(values)), size, strings.Join(values, ", "))

	arguments := call.Args[1:]
	if len(arguments) == 1 {
		arguments = append(arguments[:1:1], &ast.NumberExpr{Value: "1"})
	}
	return name + "(" + strings.Join(c.compileArguments(call, arguments, []luaType{stringType, numberType}), ", ") + ")", results
}
