// Package glob matches text against the patterns of Redis's KEYS and SCAN.
package glob

// Match reports whether the whole of text matches pattern, byte by byte:
// * is any run, ? any byte, [a-c] and [^a-c] a class, and \ takes the next
// byte literally. The cost is at most the product of the two lengths.
func Match[T string | []byte](pattern string, text T) bool {
	// On a mismatch only the latest star needs to consume another byte: it can
	// match whatever an earlier star could.
	p, t := 0, 0
	afterStar, starEnd := -1, 0
	for {
		switch {
		case p < len(pattern) && pattern[p] == '*':
			p++
			afterStar, starEnd = p, t
			continue
		case t == len(text):
			return p == len(pattern)
		case p < len(pattern):
			if width, ok := matchOne(pattern[p:], text[t]); ok {
				p, t = p+width, t+1
				continue
			}
		}
		if afterStar < 0 {
			return false
		}
		starEnd++
		p, t = afterStar, starEnd
	}
}

// matchOne tests c against the item that starts pattern, and gives its width.
func matchOne(pattern string, c byte) (width int, ok bool) {
	switch {
	case pattern[0] == '?':
		return 1, true
	case pattern[0] == '[':
		return matchClass(pattern, c)
	case pattern[0] == '\\' && len(pattern) > 1:
		return 2, pattern[1] == c
	default:
		return 1, pattern[0] == c
	}
}

// matchClass is lenient as Redis is: a class may lack its closing bracket,
// and a range may run backwards.
func matchClass(pattern string, c byte) (width int, ok bool) {
	i := 1
	negated := i < len(pattern) && pattern[i] == '^'
	if negated {
		i++
	}
	for i < len(pattern) && pattern[i] != ']' {
		low, high := pattern[i], pattern[i]
		switch rest := pattern[i+1:]; {
		case low == '\\' && len(rest) > 0:
			low, high = rest[0], rest[0]
			i++
		case len(rest) > 1 && rest[0] == '-':
			low, high = min(low, rest[1]), max(low, rest[1])
			i += 2
		}
		ok = ok || low <= c && c <= high
		i++
	}
	return min(i+1, len(pattern)), ok != negated
}
