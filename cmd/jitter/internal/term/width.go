package term

import "unicode"

// Columns returns the number of columns that s takes in a terminal, where East Asian scripts and emoji are twice as wide as others.
func Columns(s string) (n int) {
	for _, r := range s {
		n++
		isEmoji := r >= 0x1f300 && r <= 0x1faff
		if isEmoji || unicode.In(r, unicode.Han, unicode.Hangul, unicode.Hiragana, unicode.Katakana) {
			n++
		}
	}
	return n
}

// Clip returns s, escaped by [Plain] and shortened to at most maxColumns terminal columns. It cuts out the middle, as names often
// differ only at their ends.
func Clip(s string, maxColumns int) string {
	s = Plain(s)
	if Columns(s) <= maxColumns {
		return s
	}
	runes := []rune(s)
	for kept := min(len(runes), maxColumns); kept > 0; kept-- {
		head := runes[:kept-kept/2]
		tail := runes[len(runes)-kept/2:]
		clipped := string(head) + "…" + string(tail)
		if Columns(clipped) <= maxColumns {
			return clipped
		}
	}
	return "…"
}
