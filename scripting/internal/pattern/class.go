package pattern

import "strings"

// findClassEnd returns the end of the character, class or set that begins at p.
func (m *Matcher) findClassEnd(p int) int {
	switch m.Pattern[p] {
	case '%':
		if p+1 == len(m.Pattern) {
			m.Env.Raisef("malformed pattern (ends with '%%')")
		}
		return p + 2
	case '[':
		if p++; byteAt(m.Pattern, p) == '^' {
			p++
		}
		for first := p; p < len(m.Pattern); p++ {
			if m.Pattern[p] == '%' {
				p++
			} else if m.Pattern[p] == ']' && p > first {
				return p + 1
			}
		}
		m.Env.Raisef("malformed pattern (missing ']')")
	}
	return p + 1
}

func (m *Matcher) matchesClass(class string, t int) bool {
	if t >= len(m.Text) {
		return false
	}
	switch c := m.Text[t]; class[0] {
	case '.':
		return true
	case '%':
		return isInClass(class[1], c)
	case '[':
		return isInSet(class, c)
	default:
		return class[0] == c
	}
}

// isInSet reports whether c is in a set, which is given with its brackets.
func isInSet(set string, c byte) bool {
	items, negated := strings.CutPrefix(set[1:], "^")
	for i := 0; i < len(items)-1; i++ {
		var found bool
		switch {
		case items[i] == '%':
			i++
			found = isInClass(items[i], c)
		case items[i+1] == '-' && i+3 < len(items):
			found = items[i] <= c && c <= items[i+2]
			i += 2
		default:
			found = items[i] == c
		}
		if found {
			return !negated
		}
	}
	return negated
}

// isInClass reports whether c matches %name, in the C locale.
func isInClass(name, c byte) bool {
	const lowerCase = 0x20
	letter, digit := c|lowerCase-'a' < 26, c-'0' < 10
	var found bool
	switch name | lowerCase {
	case 'a':
		found = letter
	case 'c':
		found = c < ' ' || c == 0x7f
	case 'd':
		found = digit
	case 'l':
		found = c-'a' < 26
	case 'p':
		found = ' ' < c && c < 0x7f && !letter && !digit
	case 's':
		found = c == ' ' || c-'\t' < 5
	case 'u':
		found = c-'A' < 26
	case 'w':
		found = letter || digit
	case 'x':
		found = digit || c|lowerCase-'a' < 6
	case 'z':
		found = c == 0
	default:
		return name == c
	}
	return found == (name&lowerCase != 0)
}
