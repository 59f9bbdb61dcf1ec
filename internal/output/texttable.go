package output

import (
	"io"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"
)

// TextTable is Table for a report's rounded figures. Its first labels columns
// are text. The others align right, wrap their headings, and are never clipped:
// those that do not fit width go on in a further table, with the labels again.
func TextTable(w io.Writer, header []string, labels int, rows [][]string, width int) error {
	p := page{header: header, numeric: make([]bool, len(header))}
	widths := make([]int, len(header))
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = InertLine(cell)
			widths[i] = max(widths[i], text.StringWidth(cells[i]))
		}
		p.cells = append(p.cells, cells)
	}
	if labels == len(header) {
		_, err := io.WriteString(w, p.render(width))
		return err
	}
	for i, heading := range header {
		for word := range strings.FieldsSeq(heading) {
			widths[i] = max(widths[i], text.StringWidth(word))
		}
	}
	span := func(widths []int) (total int) {
		for _, w := range widths {
			total += w + padding
		}
		return total
	}
	for width > 0 && span(widths) >= width && span(widths[:labels]) > width*2/3 && slices.Max(widths[:labels]) > minColumn {
		widths[slices.Index(widths, slices.Max(widths[:labels]))]--
	}
	for from := labels; from < len(header); {
		to := from + 1
		for to < len(header) && (width == 0 || span(widths[:labels])+span(widths[from:to+1]) < width) {
			to++
		}
		if _, err := io.WriteString(w, p.renderFigures(widths, labels, from, to)); err != nil {
			return err
		}
		from = to
	}
	return nil
}

// renderFigures draws the labels and the columns from one index up to another.
func (p *page) renderFigures(widths []int, labels, from, to int) string {
	pick := func(cells []string, fit func(string, int) string) (row table.Row) {
		for i, cell := range cells {
			if i < labels || from <= i && i < to {
				row = append(row, fit(cell, widths[i]))
			}
		}
		return row
	}
	t := table.NewWriter()
	t.SetStyle(table.StyleLight)
	t.Style().Format.Header = text.FormatDefault
	t.AppendHeader(pick(p.header, text.WrapSoft))
	for _, cells := range p.cells {
		t.AppendRow(pick(cells, clip))
	}
	var configs []table.ColumnConfig
	for i := range to - from {
		configs = append(configs, table.ColumnConfig{Number: labels + i + 1, Align: text.AlignRight, AlignHeader: text.AlignRight})
	}
	t.SetColumnConfigs(configs)
	return t.Render() + "\n"
}
