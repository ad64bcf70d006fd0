package main

import (
	"fmt"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// luaType is a type as annotations write it.
type luaType string

const (
	// inferred stands for an expected type when the context gives none.
	inferred    luaType = ""
	numberType  luaType = "number"
	stringType  luaType = "string"
	booleanType luaType = "boolean"
	anyType     luaType = "any"
	// decimalType is a number that a command returns as text. Only tonumber accepts
	// it, so compiled code never formats it.
	decimalType luaType = "decimal"
	// timeType and scoredType are the replies of TIME and of ZRANGE WITHSCORES.
	timeType   luaType = "time"
	scoredType luaType = "scored"

	arraySuffix    = "[]"
	optionalSuffix = "|false"
)

var goTypes = map[luaType]string{
	numberType: "float64", stringType: "string", booleanType: "bool", anyType: "reply.Value", decimalType: "float64",
	timeType: "compiled.Time", scoredType: "compiled.ScoredMember",
}

// tupleFields gives the Go fields of the replies that have a fixed shape, by index.
var tupleFields = map[luaType][]value{
	timeType:   {{"Seconds", decimalType}, {"Microseconds", decimalType}},
	scoredType: {{"Member", stringType}, {"Score", decimalType}},
}

func (t luaType) cutSuffix(suffix string) (luaType, bool) {
	base, found := strings.CutSuffix(string(t), suffix)
	return luaType(base), found
}

// record is a ---@class. Like a Lua table, it is passed by reference.
type record struct {
	fieldNames []string
	fieldTypes map[string]luaType
}

func (p *program) getGoType(file *sourceFile, line int, t luaType) string {
	if element, isArray := t.cutSuffix(arraySuffix); isArray {
		return "*compiled.Array[" + p.getGoType(file, line, element) + "]"
	}
	if base, isOptional := t.cutSuffix(optionalSuffix); isOptional && (base == stringType || base == decimalType) {
		return "compiled.Optional[" + goTypes[base] + "]"
	}
	if p.records[t] != nil {
		return "*record" + string(t)
	}
	if goTypes[t] == "" {
		file.failAt(line, "unsupported type %q", t)
	}
	return goTypes[t]
}

// declareRecords emits a struct for each ---@class of a file.
func (p *program) declareRecords(file *sourceFile) {
	for index, line := range file.lines {
		words := strings.Fields(line)
		if len(words) < 2 || words[0] != "---@class" {
			continue
		}
		r := &record{fieldTypes: map[string]luaType{}}
		fmt.Fprintf(&p.functions, "type record%s struct {\n", words[1])
		for next := index + 1; next < len(file.lines); next++ {
			field := strings.Fields(file.lines[next])
			if len(field) < 3 || field[0] != "---@field" {
				break
			}
			r.fieldNames, r.fieldTypes[field[1]] = append(r.fieldNames, field[1]), luaType(field[2])
			fmt.Fprintf(&p.functions, "%s %s\n", toGoName(field[1]), p.getGoType(file, next+1, luaType(field[2])))
		}
		p.functions.WriteString("}\n\n")
		p.records[luaType(words[1])] = r
	}
}

// getAnnotations returns the words after each ---@tag in the comment above a line.
func (f *sourceFile) getAnnotations(line int, tag string) (annotations [][]string) {
	for index := line - 2; index >= 0 && strings.HasPrefix(strings.TrimSpace(f.lines[index]), "--"); index-- {
		if words := strings.Fields(f.lines[index]); len(words) > 1 && words[0] == "---@"+tag {
			annotations = append(annotations, words[1:])
		}
	}
	slices.Reverse(annotations)
	return annotations
}

// toGoName converts snake_case to camelCase, and avoids the names that generated
// code needs for itself.
func toGoName(name string) string {
	if name == "_" {
		return name
	}
	words := strings.Split(name, "_")
	for i, word := range words[1:] {
		if word != "" {
			words[i+1] = strings.ToUpper(word[:1]) + word[1:]
		}
	}
	name = strings.Join(words, "")
	if token.IsKeyword(name) || types.Universe.Lookup(name) != nil || slices.Contains([]string{"rt", "math", "reply", "compiled", "store"}, name) {
		name += "_"
	}
	return name
}
