package main

import (
	"fmt"
	"strings"

	"github.com/yuin/gopher-lua/ast"
)

func (c *compiler) compileBlock(statements []ast.Stmt) string {
	c.openScope()
	code := c.compileStatements(statements)
	c.closeScope()
	return code
}

func (c *compiler) compileStatements(statements []ast.Stmt) string {
	var code strings.Builder
	for _, statement := range statements {
		code.WriteString(c.compileStatement(statement) + "\n")
	}
	return code.String()
}

func (c *compiler) compileStatement(statement ast.Stmt) string {
	switch s := statement.(type) {
	case *ast.LocalAssignStmt:
		return c.compileLocal(s)
	case *ast.AssignStmt:
		return c.compileAssignment(s)
	case *ast.FuncCallStmt:
		code, _ := c.compileCall(s.Expr.(*ast.FuncCallExpr))
		return code
	case *ast.IfStmt:
		return c.compileIf(s)
	case *ast.WhileStmt:
		return "for " + c.compileCondition(s.Condition) + " {\n" + c.compileBlock(s.Stmts) + "}"
	case *ast.NumberForStmt:
		return c.compileNumericFor(s)
	case *ast.GenericForStmt:
		return c.compileGenericFor(s)
	case *ast.BreakStmt:
		return "break"
	case *ast.ReturnStmt:
		c.rejectTrailingUnpack(s.Exprs)
		return "return " + c.compileList(s, s.Exprs, c.results)
	}
	c.failAt(statement, "unsupported statement %T", statement)
	return ""
}

// getSoleCall returns the call if it alone provides all values of a list.
func getSoleCall(expressions []ast.Expr) *ast.FuncCallExpr {
	if len(expressions) != 1 {
		return nil
	}
	if call, _ := expressions[0].(*ast.FuncCallExpr); call != nil && !call.AdjustRet {
		return call
	}
	return nil
}

// compileList compiles exactly one value for each of the expected types. It
// replaces each inferred type with the one that it found.
func (c *compiler) compileList(node ast.PositionHolder, expressions []ast.Expr, expected []luaType) string {
	if call := getSoleCall(expressions); call != nil && len(expected) > 1 {
		code, results := c.compileCall(call)
		if len(results) != len(expected) {
			c.failAt(node, "expected %d values, got %d", len(expected), len(results))
		}
		for i, result := range results {
			if expected[i] != inferred && expected[i] != result {
				c.failAt(node, "value %d: expected %s, got %s", i+1, expected[i], result)
			}
			expected[i] = result
		}
		return code
	}
	if len(expressions) != len(expected) {
		c.failAt(node, "expected %d values, got %d", len(expected), len(expressions))
	}
	codes := make([]string, len(expressions))
	for i, expression := range expressions {
		v := c.compileExpression(expression, expected[i])
		if expected[i] == inferred {
			expected[i] = v.luaType
		}
		codes[i] = c.convertValue(expression, v, expected[i])
	}
	return strings.Join(codes, ", ")
}

func (c *compiler) compileLocal(s *ast.LocalAssignStmt) string {
	expected := make([]luaType, len(s.Names))
	for _, words := range c.file.getAnnotations(s.Line(), "type") {
		for i, word := range words[:min(len(words), len(expected))] {
			expected[i] = luaType(strings.TrimSuffix(word, ","))
		}
	}
	values, names := c.compileList(s, s.Exprs, expected), make([]string, len(s.Names))
	for i, name := range s.Names {
		names[i] = c.declareVariable(name, &variable{luaType: expected[i], line: s.Line()})
	}
	return strings.Join(names, ", ") + " := " + values
}

func (c *compiler) compileAssignment(s *ast.AssignStmt) string {
	targets, expected := make([]string, len(s.Lhs)), make([]luaType, len(s.Lhs))
	for i, target := range s.Lhs {
		if index, isIndex := target.(*ast.AttrGetExpr); isIndex {
			object := c.compileExpression(index.Object, inferred)
			if element, isArray := object.luaType.cutSuffix(arraySuffix); isArray {
				if len(s.Lhs) > 1 {
					c.failAt(s, "an array element must be assigned in a statement of its own")
				}
				return fmt.Sprintf("%s.Set(%s, %s)", object.code, c.compileAs(index.Key, numberType), c.compileList(s, s.Rhs, []luaType{element}))
			}
			field := c.compileField(index, object)
			targets[i], expected[i] = field.code, field.luaType
			continue
		}
		name := target.(*ast.IdentExpr).Value
		v := c.findVariable(name)
		if v == nil || v.isLoopVariable {
			c.failAt(s, "cannot assign to %s: it is not a local of this function, or is a loop variable", name)
		}
		targets[i], expected[i] = toGoName(name), v.luaType
	}
	return strings.Join(targets, ", ") + " = " + c.compileList(s, s.Rhs, expected)
}

func (c *compiler) compileIf(s *ast.IfStmt) string {
	code := "if " + c.compileCondition(s.Condition) + " {\n" + c.compileBlock(s.Then) + "}"
	if len(s.Else) == 0 {
		return code
	}
	if next, isElseIf := s.Else[0].(*ast.IfStmt); isElseIf && len(s.Else) == 1 {
		return code + " else " + c.compileIf(next)
	}
	return code + " else {\n" + c.compileBlock(s.Else) + "}"
}

func (c *compiler) compileNumericFor(s *ast.NumberForStmt) string {
	first, last, step := c.compileAs(s.Init, numberType), c.compileAs(s.Limit, numberType), "1"
	if s.Step != nil {
		if literal, isLiteral := s.Step.(*ast.NumberExpr); !isLiteral || c.parseNumber(literal, literal.Value) <= 0 {
			c.failAt(s, "the step of a for loop must be a positive literal")
		}
		step = c.compileAs(s.Step, numberType)
	}
	c.openScope()
	name := c.declareVariable(s.Name, &variable{luaType: numberType, line: s.Line(), isRead: true, isLoopVariable: true})
	if name == "_" {
		name = "_counter"
	}
	body := c.compileBlock(s.Stmts)
	c.closeScope()
	return fmt.Sprintf("for %s, _last := %s, %s; %[1]s <= _last; %[1]s += %[4]s {\n%[5]s}", name, first, last, step, body)
}

func (c *compiler) compileGenericFor(s *ast.GenericForStmt) string {
	call := getSoleCall(s.Exprs)
	if call == nil || getCalleeName(call) != "ipairs" || len(call.Args) != 1 || len(s.Names) != 2 || s.Names[0] != "_" {
		c.failAt(s, "a generic for loop must have the form: for _, item in ipairs(array)")
	}
	array, element := c.compileArray(call.Args[0])
	c.openScope()
	name := c.declareVariable(s.Names[1], &variable{luaType: element, line: s.Line(), isLoopVariable: true})
	body := c.compileBlock(s.Stmts)
	c.closeScope()
	return fmt.Sprintf("for _, %s := range %s.Items {\n%s}", name, array, body)
}
