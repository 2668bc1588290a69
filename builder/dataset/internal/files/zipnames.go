package files

import (
	"archive/zip"
	"encoding/binary"
	"hash/crc32"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/wtaonnx/wtaonnx/internal/text"
)

// decodeNames converts the names that are not UTF-8. The format says that they are
// in code page 437, but programs write their own, so the first that gives words is taken.
func decodeNames(members []*zip.File) {
	var legacy []*zip.File
	for _, member := range members {
		if member.Name = unicodeName(member); !utf8.ValidString(member.Name) {
			legacy = append(legacy, member)
		}
	}
	for _, page := range []*charmap.Charmap{charmap.CodePage437, charmap.Windows1252, charmap.CodePage850} {
		names := make([]string, len(legacy))
		for i, member := range legacy {
			names[i], _ = page.NewDecoder().String(member.Name) // it replaces what it cannot read
		}
		if !slices.ContainsFunc(names, isNoWord) {
			for i, member := range legacy {
				member.Name = names[i]
			}
			return
		}
	}
}

func isNoWord(name string) bool {
	return text.IsGarbled(name) || strings.ContainsFunc(name, func(r rune) bool {
		return r > unicode.MaxASCII && r != '°' && !unicode.Is(unicode.Latin, r)
	})
}

// unicodeName returns the name in Info-ZIP's extra field, where that is of the present name.
func unicodeName(member *zip.File) string {
	const unicodePath, version = 0x7075, 1
	order := binary.LittleEndian
	for extra := member.Extra; len(extra) >= 4; {
		field := extra[4:min(4+int(order.Uint16(extra[2:])), len(extra))]
		if order.Uint16(extra) == unicodePath && len(field) > 5 && field[0] == version &&
			order.Uint32(field[1:]) == crc32.ChecksumIEEE([]byte(member.Name)) {
			return string(field[5:])
		}
		extra = extra[4+len(field):]
	}
	return member.Name
}
