package sheet

import (
	"archive/zip"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/xuri/excelize/v2"
)

// readWorkbook returns the visible sheets of an .xlsx file.
func readWorkbook(content *io.SectionReader) (sheets []Sheet, err error) {
	if unpackedSize(content) > maxPacked {
		return nil, tooLarge(maxPacked)
	}
	book, err := excelize.OpenReader(io.NewSectionReader(content, 0, content.Size()),
		excelize.Options{UnzipSizeLimit: maxPacked, UnzipXMLSizeLimit: maxPacked})
	if err != nil {
		return nil, fmt.Errorf("the workbook cannot be read: %w", err)
	}
	defer book.Close()
	var table grid
	for _, name := range book.GetSheetList() {
		if visible, _ := book.GetSheetVisible(name); !visible {
			continue
		}
		table.rows = nil // the limit on cells is for all sheets together
		if err := readWorksheet(book, name, &table); err != nil {
			return nil, fmt.Errorf("sheet %q: %w", name, err)
		}
		sheets = append(sheets, Sheet{Name: name, Readings: table.reading(nil)})
	}
	if sheets == nil {
		return nil, errors.New("the file is no .xlsx workbook, or has no visible sheet")
	}
	return sheets, nil
}

// unpackedSize is what the index claims, which archive/zip holds the members to.
func unpackedSize(content *io.SectionReader) (size float64) {
	if index, _ := zip.NewReader(content, content.Size()); index != nil {
		for _, member := range index.File {
			size += float64(member.UncompressedSize64)
		}
	}
	return size
}

func readWorksheet(book *excelize.File, name string, table *grid) error {
	rows, err := book.Rows(name)
	if err != nil {
		return err
	}
	defer rows.Close()
	for line := 1; rows.Next(); line++ {
		cells, err := rows.Columns(excelize.Options{RawCellValue: true})
		if err = cmp.Or(err, table.add(line, cells)); err != nil {
			return err
		}
	}
	return rows.Error()
}
