package ops

import "math"

// A Cursor reads a line that must be exactly as expected. Once it is not, the cursor is lost and stays so.
type Cursor struct {
	Line []byte
	at   int
}

const lost = math.MaxInt / 2

// Has passes over some text if that comes next.
func (c *Cursor) Has(text string) bool {
	if end := c.at + len(text); end <= len(c.Line) && string(c.Line[c.at:end]) == text {
		c.at = end
		return true
	}
	return false
}

// Number reads digits. What it returns means nothing if the cursor is then lost.
func (c *Cursor) Number(most int64) (n int64) {
	const mostDigits = 18
	line, at := c.Line, c.at
	for ; at < len(line) && line[at]-'0' <= 9; at++ {
		n = 10*n + int64(line[at]-'0')
	}
	if at == c.at || at-c.at > mostDigits || n > most {
		at = lost
	}
	c.at = at
	return n
}

// Field reads a space and a Number.
func (c *Cursor) Field(most int64) int64 {
	if !c.Has(" ") {
		c.at = lost
	}
	return c.Number(most)
}

// Label reads the number of a label that is one letter and then digits.
func (c *Cursor) Label(stem byte) int {
	if c.at+1 >= len(c.Line) || c.Line[c.at] != stem || c.Line[c.at+1] == '0' {
		c.at = lost
		return 0
	}
	c.at++
	return int(c.Number(1e9 - 1))
}

// Ended reports whether the whole line has been read, and was as expected.
func (c *Cursor) Ended() bool { return c.at == len(c.Line) }
