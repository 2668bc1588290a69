// Package text decodes the text files that people supply, and keeps their text text.
package text

import (
	"bytes"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns a file's text, with its lines ended by line feeds.
func Decode(data []byte) string {
	var plain encoding.Encoding = charmap.Windows1252 // what Excel writes unless told otherwise
	if utf8.Valid(data) {
		plain = unicode.UTF8
	}
	// these decoders replace what they cannot read
	data, _, _ = transform.Bytes(unicode.BOMOverride(plain.NewDecoder()), data)
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
}

// IsLegacy reports whether [Decode] has to assume Windows-1252.
func IsLegacy(data []byte) bool {
	return !utf8.Valid(data) && !bytes.HasPrefix(data, []byte("\xff\xfe")) && !bytes.HasPrefix(data, []byte("\xfe\xff"))
}

// garbled matches what no Western word has, and what other encodings become when read as one: a
// run of letters beyond ASCII, a sign within a word, or a code without a use.
var garbled = regexp.MustCompile(`[^[:ascii:]]{3}|(^|[^[:alpha:]])[^[:ascii:]]{2}($|[^[:alpha:]])|` +
	`\pL[¤-¨¬¯±¶¸¹¼-¿‚„†‡ˆ‰˜]|[³±¹¶”]\pL|[ƒ\x{80}-\x{9f}\x{fffd}]`)

// IsGarbled reports whether text that was read as Windows-1252 or Latin-1 looks like another encoding.
func IsGarbled(text string) bool { return garbled.MatchString(text) }

// formula also matches text that only looks protected, so that [FromCell] can tell the two apart.
var formula = regexp.MustCompile(`^'*[\s\pZ]*[-=+@]`)

// Cell keeps a spreadsheet from taking a user's text for a formula.
func Cell(text string) string {
	if formula.MatchString(text) {
		return "'" + text
	}
	return text
}

// FromCell returns the text that [Cell] was given.
func FromCell(cell string) string {
	if text, protected := strings.CutPrefix(cell, "'"); protected && formula.MatchString(text) {
		return text
	}
	return cell
}
