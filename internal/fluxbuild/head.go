package fluxbuild

import (
	"bufio"
	"bytes"
	"io"
)

// Head returns the start of a text file in UTF-8, and keeps no copy. It returns "" for a binary file, and for one that
// cannot be read.
func (c *Checkout) Head(name string, limit int64) string {
	file, err := c.fsys.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	const sample = 512
	reader := bufio.NewReaderSize(file, sample)
	start, _ := reader.Peek(sample) // the file may be shorter
	isUTF16 := bytes.HasPrefix(start, []byte{0xff, 0xfe}) || bytes.HasPrefix(start, []byte{0xfe, 0xff})
	if !isUTF16 && bytes.IndexByte(start, 0) >= 0 {
		return ""
	}
	raw, err := io.ReadAll(io.LimitReader(reader, limit))
	if err != nil {
		return ""
	}
	content, _ := decode(string(raw))
	return content
}
