// Package pattern matches Lua 5.1's patterns by backtracking that can be
// interrupted.
package pattern

import "strings"

const (
	maxCaptures = 32
	maxDepth    = 5000

	unfinished = -1
	position   = -2
)

// Env is the matcher's interface to the calling script.
type Env interface {
	// CheckInterrupt panics if the match must be aborted.
	CheckInterrupt()
	// Raisef panics with an error about the pattern.
	Raisef(format string, args ...any)
}

// Matcher matches one pattern against one text.
type Matcher struct {
	Env           Env
	Text, Pattern string

	depth    int
	count    int
	captures [maxCaptures]struct{ start, length int }
}

// IsPlain reports whether a pattern matches only itself.
func IsPlain(pattern string) bool { return !strings.ContainsAny(pattern, "^$*+?.([%-") }

// MatchAt returns the end of the match that begins at start, or -1. A leading
// caret has no special meaning here.
func (m *Matcher) MatchAt(start int) int {
	m.count, m.depth = 0, 0
	return m.matchPattern(start, 0)
}

// CaptureCount returns the number of captures in the last match.
func (m *Matcher) CaptureCount() int { return m.count }

// GetCapture returns the bounds of capture i, counted from zero. A capture of a
// position has an end of -1.
func (m *Matcher) GetCapture(i int) (start, end int) {
	if i >= m.count {
		m.Env.Raisef("invalid capture index")
	}
	c := m.captures[i]
	switch c.length {
	case unfinished:
		m.Env.Raisef("unfinished capture")
	case position:
		return c.start, -1
	}
	return c.start, c.start + c.length
}

// matchPattern matches Pattern[p:] at Text[t:].
func (m *Matcher) matchPattern(t, p int) int {
	if m.depth++; m.depth > maxDepth {
		m.Env.Raisef("pattern too complex")
	}
	end := m.matchSequence(t, p)
	m.depth--
	return end
}

func (m *Matcher) matchSequence(t, p int) int {
	for m.Env.CheckInterrupt(); t >= 0 && p < len(m.Pattern); m.Env.CheckInterrupt() {
		switch c, next := m.Pattern[p], byteAt(m.Pattern, p+1); {
		case c == '(' && next == ')':
			return m.openCapture(t, p+2, position)
		case c == '(':
			return m.openCapture(t, p+1, unfinished)
		case c == ')':
			return m.closeCapture(t, p+1)
		case c == '$' && p+1 == len(m.Pattern):
			if t < len(m.Text) {
				return -1
			}
			return t
		case c == '%' && next == 'b':
			t, p = m.matchBalanced(t, p+2), p+4
		case c == '%' && next == 'f':
			t, p = m.matchFrontier(t, p+2)
		case c == '%' && '0' <= next && next <= '9':
			t, p = m.matchBackreference(t, int(next)-'1'), p+2
		default:
			end := m.findClassEnd(p)
			class := m.Pattern[p:end]
			switch byteAt(m.Pattern, end) {
			case '?':
				if m.matchesClass(class, t) {
					if found := m.matchPattern(t+1, end+1); found >= 0 {
						return found
					}
				}
				p = end + 1
			case '*':
				return m.matchGreedy(t, class, 0, end+1)
			case '+':
				return m.matchGreedy(t, class, 1, end+1)
			case '-':
				return m.matchLazy(t, class, end+1)
			default:
				if !m.matchesClass(class, t) {
					return -1
				}
				t, p = t+1, end
			}
		}
	}
	return t
}

func byteAt(s string, i int) byte {
	if 0 <= i && i < len(s) {
		return s[i]
	}
	return 0
}

func (m *Matcher) matchGreedy(t int, class string, minCount, rest int) int {
	n := 0
	for ; m.matchesClass(class, t+n); n++ {
		m.Env.CheckInterrupt()
	}
	for ; n >= minCount; n-- {
		if end := m.matchPattern(t+n, rest); end >= 0 {
			return end
		}
	}
	return -1
}

func (m *Matcher) matchLazy(t int, class string, rest int) int {
	for ; ; t++ {
		if end := m.matchPattern(t, rest); end >= 0 || !m.matchesClass(class, t) {
			return end
		}
	}
}

func (m *Matcher) openCapture(t, rest, kind int) int {
	if m.count == maxCaptures {
		m.Env.Raisef("too many captures")
	}
	m.captures[m.count].start, m.captures[m.count].length = t, kind
	m.count++
	end := m.matchPattern(t, rest)
	if end < 0 {
		m.count--
	}
	return end
}

func (m *Matcher) closeCapture(t, rest int) int {
	i := m.count - 1
	for i >= 0 && m.captures[i].length != unfinished {
		i--
	}
	if i < 0 {
		m.Env.Raisef("invalid pattern capture")
	}
	m.captures[i].length = t - m.captures[i].start
	end := m.matchPattern(t, rest)
	if end < 0 {
		m.captures[i].length = unfinished
	}
	return end
}

func (m *Matcher) matchBackreference(t, i int) int {
	if i < 0 || i >= m.count || m.captures[i].length == unfinished {
		m.Env.Raisef("invalid capture index")
	}
	start, end := m.GetCapture(i)
	if end < 0 || !strings.HasPrefix(m.Text[t:], m.Text[start:end]) {
		return -1
	}
	return t + end - start
}

func (m *Matcher) matchBalanced(t, p int) int {
	if p+2 > len(m.Pattern) {
		m.Env.Raisef("unbalanced pattern")
	}
	opener, closer := m.Pattern[p], m.Pattern[p+1]
	if t == len(m.Text) || m.Text[t] != opener {
		return -1
	}
	depth := 1
	for t++; t < len(m.Text); t++ {
		switch m.Text[t] {
		case closer:
			if depth--; depth == 0 {
				return t + 1
			}
		case opener:
			depth++
		}
	}
	return -1
}

func (m *Matcher) matchFrontier(t, p int) (nextText, nextPattern int) {
	if byteAt(m.Pattern, p) != '[' {
		m.Env.Raisef("missing '[' after '%%f' in pattern")
	}
	end := m.findClassEnd(p)
	if set := m.Pattern[p:end]; isInSet(set, byteAt(m.Text, t-1)) || !isInSet(set, byteAt(m.Text, t)) {
		return -1, end
	}
	return t, end
}
