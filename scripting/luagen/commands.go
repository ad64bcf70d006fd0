package main

import (
	"strings"

	"github.com/yuin/gopher-lua/ast"
)

// commandForms lists the supported forms of redis.call. The first that matches is
// used. In a pattern, an upper-case word is a literal, "s" a string, "n" a number,
// and "s..." any number of strings or one unpack of an array. method belongs to
// compiled.Runtime, and receives the arguments that are not literals.
var commandForms = []struct {
	pattern, method string
	result          luaType
}{
	{"TIME", "Time", timeType},
	{"EXISTS s", "Exists", numberType},
	{"DEL s...", "Del", numberType},
	{"UNLINK s...", "Del", numberType},
	{"EXPIRE s n", "Expire", numberType},
	{"PEXPIREAT s n", "PExpireAt", numberType},
	{"PEXPIRETIME s", "PExpireTime", numberType},

	{"GET s", "Get", stringType + optionalSuffix},
	{"SET s s", "Set", inferred},
	{"SET s s NX", "SetNX", inferred},
	{"SET s s KEEPTTL", "SetKeepTTL", inferred},
	{"SET s s EX n", "SetEX", inferred},
	{"SET s s PXAT n", "SetPXAt", inferred},

	{"HGET s s", "HGet", stringType + optionalSuffix},
	{"HMGET s s...", "HMGet", anyType},
	{"HSET s s s", "HSet", numberType},
	{"HDEL s s", "HDel", numberType},

	{"LINDEX s n", "LIndex", stringType + optionalSuffix},
	{"LPOP s", "LPop", inferred},
	{"RPUSH s s", "RPush", numberType},

	{"SADD s s", "SAdd", numberType},
	{"SREM s s", "SRem", numberType},
	{"SCARD s", "SCard", numberType},

	{"ZADD s n s", "ZAdd", numberType},
	{"ZADD s NX n s", "ZAddNX", numberType},
	{"ZREM s s", "ZRem", numberType},
	{"ZCARD s", "ZCard", numberType},
	{"ZSCORE s s", "ZScore", decimalType + optionalSuffix},
	{"ZCOUNT s n n", "ZCount", numberType},
	{"ZLEXCOUNT s s s", "ZLexCount", numberType},
	{"ZRANGE s n n", "ZRange", stringType + arraySuffix},
	{"ZRANGE s n n WITHSCORES", "ZRangeFirst", scoredType},
	{"ZRANGE s n n BYSCORE", "ZRangeByScore", stringType + arraySuffix},
	{"ZREMRANGEBYRANK s n n", "ZRemRangeByRank", numberType},
	{"ZREMRANGEBYSCORE s n n", "ZRemRangeByScore", numberType},
}

func (c *compiler) compileCommand(call *ast.FuncCallExpr) (code string, results []luaType) {
	c.rejectTrailingUnpack(call.Args)
	for _, form := range commandForms {
		words := strings.Fields(form.pattern)
		if !matchesPattern(words, call.Args) {
			continue
		}
		var arguments []string
		for i, word := range words {
			switch word {
			case "s":
				arguments = append(arguments, c.compileStringArgument(call.Args[i]))
			case "n":
				arguments = append(arguments, c.compileNumberArgument(call.Args[i]))
			case "s...":
				arguments = append(arguments, c.compileVariadicArguments(call.Args[i:])...)
			}
		}
		if form.result != inferred {
			results = []luaType{form.result}
		}
		return "rt." + form.method + "(" + strings.Join(arguments, ", ") + ")", results
	}
	c.failAt(call, "unsupported form of redis.call: the command and its options must be constants that commands.go lists")
	return "", nil
}

func matchesPattern(words []string, arguments []ast.Expr) bool {
	if len(arguments) < len(words) || len(arguments) > len(words) && words[len(words)-1] != "s..." {
		return false
	}
	for i, word := range words {
		if literal, _ := arguments[i].(*ast.StringExpr); word == strings.ToUpper(word) && (literal == nil || literal.Value != word) {
			return false
		}
	}
	return true
}

// compileStringArgument also accepts a number, as Redis does.
func (c *compiler) compileStringArgument(argument ast.Expr) string {
	v := c.compileExpression(argument, inferred)
	if v.luaType == numberType {
		return "rt.FormatNumber(" + v.code + ")"
	}
	return c.convertValue(argument, v, stringType)
}

// compileNumberArgument also accepts a string, which Redis need not format.
func (c *compiler) compileNumberArgument(argument ast.Expr) string {
	if literal, isLiteral := argument.(*ast.StringExpr); isLiteral {
		if sign, isInfinite := strings.CutSuffix(literal.Value, "inf"); isInfinite {
			return "math.Inf(" + sign + "1)"
		}
		return formatNumber(c.parseNumber(literal, literal.Value))
	}
	v := c.compileExpression(argument, inferred)
	if v.luaType == stringType {
		return "compiled.ParseNumber(" + v.code + ")"
	}
	return c.convertValue(argument, v, numberType)
}

func (c *compiler) compileVariadicArguments(arguments []ast.Expr) (codes []string) {
	if call := getSoleCall(arguments); call != nil && getCalleeName(call) == "unpack" {
		return []string{c.compileArguments(call, call.Args, []luaType{stringType + arraySuffix})[0] + ".Items..."}
	}
	for _, argument := range arguments {
		codes = append(codes, c.compileStringArgument(argument))
	}
	return codes
}
