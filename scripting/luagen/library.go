package main

import (
	"fmt"
	"strings"

	"github.com/yuin/gopher-lua/ast"
)

// libraryFunction is one arity of a standard Lua function.
type libraryFunction struct {
	// format receives the code of the arguments.
	format string
	params []luaType
	result luaType
}

var (
	oneNumber  = []luaType{numberType}
	twoNumbers = []luaType{numberType, numberType}
)

// library is indexed by name and argument count.
var library = map[string]libraryFunction{
	"math.abs/1":     {"math.Abs(%s)", oneNumber, numberType},
	"math.ceil/1":    {"math.Ceil(%s)", oneNumber, numberType},
	"math.floor/1":   {"math.Floor(%s)", oneNumber, numberType},
	"math.max/2":     {"max(%s, %s)", twoNumbers, numberType},
	"math.min/2":     {"min(%s, %s)", twoNumbers, numberType},
	"string.sub/2":   {"compiled.Substring(%s, %s, -1)", []luaType{stringType, numberType}, stringType},
	"string.sub/3":   {"compiled.Substring(%s, %s, %s)", []luaType{stringType, numberType, numberType}, stringType},
	"table.concat/2": {"rt.Join(%s.Items, %s)", []luaType{stringType + arraySuffix, stringType}, stringType},
}

// getDottedName returns "name" or "library.name", or "" for any other expression.
func getDottedName(expression ast.Expr) string {
	switch e := expression.(type) {
	case *ast.IdentExpr:
		return e.Value
	case *ast.AttrGetExpr:
		if key, isName := e.Key.(*ast.StringExpr); isName {
			return getDottedName(e.Object) + "." + key.Value
		}
	}
	return ""
}

func getCalleeName(call *ast.FuncCallExpr) string { return getDottedName(call.Func) }

// compileCall returns the code of a call and the types of all its results.
func (c *compiler) compileCall(call *ast.FuncCallExpr) (code string, results []luaType) {
	name := getCalleeName(call)
	if root, _, _ := strings.Cut(name, "."); c.findVariable(root) != nil {
		c.failAt(call, "cannot call through the variable %s", root)
	}
	if d := c.findDeclaration(name); d != nil && d.constant == nil {
		arguments := append([]string{"rt"}, c.compileArguments(call, call.Args, d.params)...)
		return toGoName(name) + "(" + strings.Join(arguments, ", ") + ")", d.results
	}
	switch name {
	case "redis.call":
		return c.compileCommand(call)
	case "struct.pack":
		return c.compilePack(call), []luaType{stringType}
	case "struct.unpack":
		return c.compileUnpack(call)
	case "tonumber":
		return c.compileToNumber(call), oneNumber
	}
	function, found := library[fmt.Sprint(name, "/", len(call.Args))]
	if !found {
		c.failAt(call, "%q with %d arguments is not a supported or visible function", name, len(call.Args))
	}
	var arguments []any
	for _, argument := range c.compileArguments(call, call.Args, function.params) {
		arguments = append(arguments, argument)
	}
	return fmt.Sprintf(function.format, arguments...), []luaType{function.result}
}

func (c *compiler) compileArguments(node ast.PositionHolder, arguments []ast.Expr, params []luaType) []string {
	if len(arguments) != len(params) {
		c.failAt(node, "expected %d arguments, got %d", len(params), len(arguments))
	}
	c.rejectTrailingUnpack(arguments)
	codes := make([]string, len(arguments))
	for i, argument := range arguments {
		codes[i] = c.compileAs(argument, params[i])
	}
	return codes
}

// rejectTrailingUnpack fails if Lua would pass on the position that struct.unpack
// returns after its values, which compiled code omits.
func (c *compiler) rejectTrailingUnpack(arguments []ast.Expr) {
	if call := getSoleCall(arguments[max(len(arguments)-1, 0):]); call != nil && getCalleeName(call) == "struct.unpack" {
		c.failAt(call, "struct.unpack at the end of a list needs parentheses around it")
	}
}

func (c *compiler) compileToNumber(call *ast.FuncCallExpr) string {
	if len(call.Args) != 1 {
		c.failAt(call, "expected 1 argument, got %d", len(call.Args))
	}
	v := c.compileExpression(call.Args[0], inferred)
	if base, _ := v.luaType.cutSuffix(optionalSuffix); base == decimalType {
		return c.convertValue(call, v, decimalType)
	}
	return "compiled.ParseNumber(" + c.convertValue(call, v, stringType) + ")"
}
