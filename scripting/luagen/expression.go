package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/yuin/gopher-lua/ast"
)

// compileAs returns code of exactly the target type.
func (c *compiler) compileAs(expression ast.Expr, target luaType) string {
	return c.convertValue(expression, c.compileExpression(expression, target), target)
}

func (c *compiler) compileArray(expression ast.Expr) (code string, element luaType) {
	v := c.compileExpression(expression, inferred)
	element, isArray := v.luaType.cutSuffix(arraySuffix)
	if !isArray {
		c.failAt(expression, "expected an array, got %s", v.luaType)
	}
	return v.code, element
}

// compileExpression compiles a single value. expected only types the expressions
// that have no type of their own, such as {} and false; the caller converts the result.
func (c *compiler) compileExpression(expression ast.Expr, expected luaType) value {
	switch e := expression.(type) {
	case *ast.NumberExpr:
		return value{formatNumber(c.parseNumber(e, e.Value)), numberType}
	case *ast.StringExpr:
		c.rejectConstantName(e.Line(), e.Value)
		return value{strconv.Quote(e.Value), stringType}
	case *ast.TrueExpr:
		return value{"true", booleanType}
	case *ast.FalseExpr:
		if _, isOptional := expected.cutSuffix(optionalSuffix); isOptional {
			return value{"(" + c.getGoType(e, expected) + "{})", expected}
		}
		return value{"false", booleanType}
	case *ast.IdentExpr:
		return c.compileIdentifier(e)
	case *ast.AttrGetExpr:
		return c.compileIndex(e)
	case *ast.TableExpr:
		return c.compileTable(e, expected)
	case *ast.FuncCallExpr:
		code, results := c.compileCall(e)
		if len(results) != 1 {
			c.failAt(e, "%s returns %d values where one is needed", getCalleeName(e), len(results))
		}
		return value{code, results[0]}
	case *ast.LogicalOpExpr:
		return c.compileLogical(e, expected)
	case *ast.RelationalOpExpr:
		return value{c.compileComparison(e), booleanType}
	case *ast.UnaryNotOpExpr:
		return value{"!" + c.compileCondition(e.Expr), booleanType}
	case *ast.UnaryMinusOpExpr:
		return value{"(-" + c.compileAs(e.Expr, numberType) + ")", numberType}
	case *ast.UnaryLenOpExpr:
		v := c.compileExpression(e.Expr, inferred)
		if _, isArray := v.luaType.cutSuffix(arraySuffix); isArray {
			return value{"float64(len(" + v.code + ".Items))", numberType}
		}
		return value{"float64(len(" + c.convertValue(e, v, stringType) + "))", numberType}
	case *ast.ArithmeticOpExpr:
		return value{c.compileArithmetic(e), numberType}
	case *ast.StringConcatOpExpr:
		return value{"rt.Concat(" + strings.Join(c.compileConcatOperands(e), ", ") + ")", stringType}
	}
	c.failAt(expression, "unsupported expression %T", expression)
	return value{}
}

func (c *compiler) parseNumber(node ast.PositionHolder, text string) float64 {
	number, err := strconv.ParseFloat(text, 64)
	if err != nil {
		c.failAt(node, "%q is not a decimal number", text)
	}
	return number
}

// formatNumber always gives a floating-point literal, so that 1 / 2 is not zero.
func formatNumber(number float64) string {
	text := strconv.FormatFloat(number, 'f', -1, 64)
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	return text
}

var globals = map[string]value{"KEYS": {"(&rt.Keys)", stringType + arraySuffix}, "ARGV": {"(&rt.Args)", stringType + arraySuffix}}

func (c *compiler) compileIdentifier(e *ast.IdentExpr) value {
	if v := c.findVariable(e.Value); v != nil {
		v.isRead = true
		return value{toGoName(e.Value), v.luaType}
	}
	if d := c.findDeclaration(e.Value); d != nil && d.constant != nil {
		return *d.constant
	}
	if globals[e.Value].code == "" {
		c.failAt(e, "%s is not a local, a parameter or a visible constant", e.Value)
	}
	return globals[e.Value]
}

func (c *compiler) compileIndex(e *ast.AttrGetExpr) value {
	if getDottedName(e) == "math.huge" {
		return value{"math.Inf(1)", numberType}
	}
	object := c.compileExpression(e.Object, inferred)
	if element, isArray := object.luaType.cutSuffix(arraySuffix); isArray {
		return value{object.code + ".Get(" + c.compileAs(e.Key, numberType) + ")", element}
	}
	if fields := tupleFields[object.luaType]; fields != nil {
		literal, _ := e.Key.(*ast.NumberExpr)
		if literal == nil || literal.Value != "1" && literal.Value != "2" {
			c.failAt(e, "the index of this reply must be the literal 1 or 2")
		}
		field := fields[literal.Value[0]-'1']
		return value{object.code + "." + field.code, field.luaType}
	}
	return c.compileField(e, object)
}

func (c *compiler) compileField(e *ast.AttrGetExpr, object value) value {
	r := c.program.records[object.luaType]
	name, _ := e.Key.(*ast.StringExpr)
	if r == nil || name == nil || r.fieldTypes[name.Value] == "" {
		c.failAt(e, "a value of type %s has no such field", object.luaType)
	}
	return value{object.code + "." + toGoName(name.Value), r.fieldTypes[name.Value]}
}

func (c *compiler) compileTable(e *ast.TableExpr, expected luaType) value {
	if r := c.program.records[expected]; r != nil {
		return c.compileRecord(e, r, expected)
	}
	element, isArray := expected.cutSuffix(arraySuffix)
	if !isArray && expected != anyType {
		c.failAt(e, "a table needs a type: put ---@type on the line before")
	}
	expressions := make([]ast.Expr, len(e.Fields))
	for i, field := range e.Fields {
		if expressions[i] = field.Value; field.Key != nil {
			c.failAt(e, "an array cannot have keys")
		}
	}
	items := strings.Join(c.compileArguments(e, expressions, slices.Repeat([]luaType{element}, len(expressions))), ", ")
	if !isArray {
		return value{"compiled.ListReply(" + items + ")", anyType}
	}
	return value{"compiled.NewArray[" + c.getGoType(e, element) + "](" + items + ")", expected}
}

func (c *compiler) compileRecord(e *ast.TableExpr, r *record, recordType luaType) value {
	fields := make([]string, len(e.Fields))
	for i, field := range e.Fields {
		name, _ := field.Key.(*ast.StringExpr)
		if name == nil || len(e.Fields) != len(r.fieldNames) || name.Value != r.fieldNames[i] {
			c.failAt(e, "%s needs the fields %s, in that order", recordType, strings.Join(r.fieldNames, ", "))
		}
		fields[i] = toGoName(name.Value) + ": " + c.compileAs(field.Value, r.fieldTypes[name.Value])
	}
	if len(fields) == 0 {
		c.failAt(e, "%s needs a value for each field", recordType)
	}
	return value{fmt.Sprintf("(&record%s{%s})", recordType, strings.Join(fields, ", ")), recordType}
}

// compileCondition returns whether an expression is truthy. Numbers and strings
// always are, so testing one is an error.
func (c *compiler) compileCondition(expression ast.Expr) string {
	if e, isLogical := expression.(*ast.LogicalOpExpr); isLogical {
		return "(" + c.compileCondition(e.Lhs) + logicalOperators[e.Operator] + c.compileCondition(e.Rhs) + ")"
	}
	v := c.compileExpression(expression, inferred)
	if _, isOptional := v.luaType.cutSuffix(optionalSuffix); isOptional {
		return v.code + ".IsPresent"
	}
	return c.convertValue(expression, v, booleanType)
}

var logicalOperators = map[string]string{"and": " && ", "or": " || "}

// compileLogical handles "condition and a or b", "optional or default", and booleans.
func (c *compiler) compileLogical(e *ast.LogicalOpExpr, expected luaType) value {
	const conditional = "func() %s {\nif %s {\nreturn %s\n}\nreturn %s\n}()"
	if left, _ := e.Lhs.(*ast.LogicalOpExpr); e.Operator == "or" && left != nil && left.Operator == "and" {
		if chosen := c.compileExpression(left.Rhs, expected); chosen.luaType == numberType || chosen.luaType == stringType {
			goType, otherwise := goTypes[chosen.luaType], c.compileAs(e.Rhs, chosen.luaType)
			return value{fmt.Sprintf(conditional, goType, c.compileCondition(left.Lhs), chosen.code, otherwise), chosen.luaType}
		}
	}
	left := c.compileExpression(e.Lhs, inferred)
	base, isOptional := left.luaType.cutSuffix(optionalSuffix)
	if !isOptional || e.Operator != "or" {
		return value{"(" + c.convertValue(e, left, booleanType) + logicalOperators[e.Operator] + c.compileAs(e.Rhs, booleanType) + ")", booleanType}
	}
	defaultType := base
	if base == decimalType {
		defaultType = numberType
	}
	test := "_optional := " + left.code + "; _optional.IsPresent"
	return value{fmt.Sprintf(conditional, goTypes[base], test, "_optional.Value", c.compileAs(e.Rhs, defaultType)), base}
}

func (c *compiler) compileComparison(e *ast.RelationalOpExpr) string {
	operator := strings.Replace(e.Operator, "~", "!", 1)
	if operator != "==" && operator != "!=" { // Lua orders strings by the server's locale.
		return "(" + c.compileAs(e.Lhs, numberType) + operator + c.compileAs(e.Rhs, numberType) + ")"
	}
	left, right := c.compileExpression(e.Lhs, inferred), c.compileExpression(e.Rhs, inferred)
	common := left.luaType
	if right.luaType == common+optionalSuffix {
		common = right.luaType
	}
	if !slices.Contains([]luaType{numberType, stringType, booleanType, stringType + optionalSuffix}, common) {
		c.failAt(e, "cannot compare values of type %s", common)
	}
	return "(" + c.convertValue(e, left, common) + operator + c.convertValue(e, right, common) + ")"
}

func (c *compiler) compileArithmetic(e *ast.ArithmeticOpExpr) string {
	left, right := c.compileAs(e.Lhs, numberType), c.compileAs(e.Rhs, numberType)
	if !strings.ContainsFunc(left+right, unicode.IsLetter) {
		left = "float64(" + left + ")" // Go would not round untyped constants before it combines them.
	}
	switch e.Operator {
	case "%":
		return "compiled.Modulo(" + left + ", " + right + ")"
	case "*": // The conversion rounds, which forbids a fused multiply-add.
		return "float64(" + left + " * " + right + ")"
	case "^":
		c.failAt(e, "unsupported operator ^")
	}
	return "(" + left + " " + e.Operator + " " + right + ")"
}

func (c *compiler) compileConcatOperands(expression ast.Expr) []string {
	if e, isConcat := expression.(*ast.StringConcatOpExpr); isConcat {
		return append(c.compileConcatOperands(e.Lhs), c.compileConcatOperands(e.Rhs)...)
	}
	return []string{c.compileAs(expression, stringType)}
}
