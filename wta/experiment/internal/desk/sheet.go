package desk

import (
	"bytes"
	"image"
	"image/color"
	"image/png"
	"strconv"

	"golang.org/x/image/draw"
	"golang.org/x/image/font"
	"golang.org/x/image/font/inconsolata"
	"golang.org/x/image/math/fixed"

	"github.com/wtaonnx/wtaonnx/internal/kernel"
	"github.com/wtaonnx/wtaonnx/internal/parallel"
	"github.com/wtaonnx/wtaonnx/wta/experiment/internal/report"
)

// MostOnSheet keeps a contact sheet to a size that viewers open.
const MostOnSheet = 2000

// Sheet returns a PNG file of the rows that wait for a label, each above its number.
func (d *Desk) Sheet(threads int) ([]byte, error) {
	var file bytes.Buffer
	err := d.locked(func() error {
		waiting := d.waiting()
		tiles := make([]image.Image, min(len(waiting), MostOnSheet))
		err := parallel.New(threads).Try(len(tiles), func(_, i int) error {
			const side = 160
			picture, err := d.Picture(waiting[i].Row, side)
			if err == nil {
				tiles[i] = numbered(picture, side, d.rows[waiting[i].Row].Number)
			}
			return err
		})
		if err != nil {
			return err
		}
		columns, encoder := 10*kernel.CeilDiv(len(tiles), 500), png.Encoder{CompressionLevel: png.BestSpeed}
		return encoder.Encode(&file, report.Grid(tiles, min(len(tiles), columns)))
	})
	return file.Bytes(), err
}

// numbered fits a picture into a square, with a number below it.
func numbered(picture image.Image, side, number int) image.Image {
	const caption = 24
	tile, size := image.NewRGBA(image.Rect(0, 0, side, side+caption)), picture.Bounds().Size()
	draw.Draw(tile, tile.Rect, image.White, image.Point{}, draw.Src)
	size = size.Mul(side).Div(max(size.X, size.Y))
	corner := image.Pt((side-size.X)/2, side-size.Y)
	draw.BiLinear.Scale(tile, image.Rectangle{corner, corner.Add(size)}, picture, picture.Bounds(), draw.Src, nil)
	pen, text := font.Drawer{Dst: tile, Src: image.NewUniform(color.Black), Face: inconsolata.Bold8x16},
		strconv.Itoa(number)
	pen.Dot = fixed.P((side-pen.MeasureString(text).Round())/2, side+caption*2/3)
	pen.DrawString(text)
	return tile
}
