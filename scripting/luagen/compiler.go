package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/yuin/gopher-lua/ast"
)

// compiler translates one function, or the body of one script.
type compiler struct {
	program *program
	file    *sourceFile
	visible map[string]*declaration
	// uses collects the declarations that the code refers to.
	uses    []*declaration
	scopes  []map[string]*variable
	results []luaType
}

type variable struct {
	luaType luaType
	line    int
	// isRead is set from the start for parameters and loop variables.
	isRead, isLoopVariable bool
}

// value is Go code and the Lua type of its result.
type value struct {
	code    string
	luaType luaType
}

func newCompiler(p *program, file *sourceFile, visible map[string]*declaration) *compiler {
	return &compiler{program: p, file: file, visible: visible}
}

func (c *compiler) failAt(node ast.PositionHolder, format string, args ...any) {
	c.file.failAt(node.Line(), format, args...)
}

func (c *compiler) getGoType(node ast.PositionHolder, t luaType) string {
	return c.program.getGoType(c.file, node.Line(), t)
}

func (c *compiler) openScope() { c.scopes = append(c.scopes, map[string]*variable{}) }

func (c *compiler) closeScope() {
	scope := c.scopes[len(c.scopes)-1]
	for _, name := range slices.Sorted(maps.Keys(scope)) {
		if !scope[name].isRead {
			c.file.failAt(scope[name].line, "%s is never read", name)
		}
	}
	c.scopes = c.scopes[:len(c.scopes)-1]
}

// declareVariable adds a variable to the innermost scope, and returns its Go name.
func (c *compiler) declareVariable(name string, v *variable) string {
	scope := c.scopes[len(c.scopes)-1]
	if scope[name] != nil {
		c.file.failAt(v.line, "%s is already declared in this block", name)
	}
	c.rejectConstantName(v.line, name)
	if name != "_" {
		scope[name] = v
	}
	return toGoName(name)
}

// rejectConstantName fails if the linker could mistake a part of text for a constant.
func (c *compiler) rejectConstantName(line int, text string) {
	if name := constantPattern.FindString(text); name != "" {
		c.file.failAt(line, "%s has the form of a constant's name, which a variable or a string must not have", name)
	}
}

func (c *compiler) findVariable(name string) *variable {
	for _, scope := range slices.Backward(c.scopes) {
		if v := scope[name]; v != nil {
			return v
		}
	}
	return nil
}

func (c *compiler) findDeclaration(name string) *declaration {
	d := c.visible[name]
	if d != nil {
		c.uses = append(c.uses, d)
	}
	return d
}

// compileFunction fills in the signature of d, and returns its Go source.
func (c *compiler) compileFunction(d *declaration, line int, function *ast.FunctionExpr) string {
	annotations := c.file.getAnnotations(line, "param")
	if function.ParList.HasVargs || len(annotations) != len(function.ParList.Names) {
		c.failAt(function, "%s needs one ---@param for each parameter, and no varargs", d.name)
	}
	c.openScope()
	params := []string{"rt *compiled.Runtime"}
	for i, name := range function.ParList.Names {
		if len(annotations[i]) < 2 || annotations[i][0] != name {
			c.failAt(function, "expected ---@param %s TYPE", name)
		}
		t := luaType(annotations[i][1])
		d.params = append(d.params, t)
		params = append(params, c.declareVariable(name, &variable{luaType: t, line: line, isRead: true})+" "+c.getGoType(function, t))
	}
	var results []string
	for _, words := range c.file.getAnnotations(line, "return") {
		d.results, results = append(d.results, luaType(words[0])), append(results, c.getGoType(function, luaType(words[0])))
	}
	if c.results = d.results; len(results) > 0 && !endsWithReturn(function.Stmts) {
		c.failAt(function, "%s must end with a return statement", d.name)
	}
	body := c.compileStatements(function.Stmts)
	c.closeScope()
	return fmt.Sprintf("func %s(%s) (%s) {\n%s}\n\n", toGoName(d.name), strings.Join(params, ", "), strings.Join(results, ", "), body)
}

func endsWithReturn(statements []ast.Stmt) bool {
	if len(statements) == 0 {
		return false
	}
	_, isReturn := statements[len(statements)-1].(*ast.ReturnStmt)
	return isReturn
}

// convertValue returns code for v as the target type, where Lua needs no conversion.
func (c *compiler) convertValue(node ast.PositionHolder, v value, target luaType) string {
	element, isArray := v.luaType.cutSuffix(arraySuffix)
	switch {
	case v.luaType == target:
		return v.code
	case v.luaType == target+optionalSuffix:
		return v.code + ".MustGet()"
	case v.luaType+optionalSuffix == target:
		return "compiled.Some(" + v.code + ")"
	case target == anyType && replyConverters[v.luaType] != "":
		return replyConverters[v.luaType] + "(" + v.code + ")"
	case target == anyType && isArray && replyConverters[element] != "":
		return "compiled.ArrayReply(" + v.code + ", " + replyConverters[element] + ")"
	case target == anyType && element == anyType:
		return "compiled.ListReply(" + v.code + ".CloneItems()...)"
	}
	c.failAt(node, "expected %s, got %s", target, v.luaType)
	return ""
}

var replyConverters = map[luaType]string{
	numberType: "compiled.NumberReply", stringType: "compiled.StringReply", booleanType: "compiled.BooleanReply",
	stringType + optionalSuffix: "compiled.OptionalReply",
}
