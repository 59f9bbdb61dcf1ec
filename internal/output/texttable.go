package output

import "io"

// TextTable is Table for cells that are already text, such as rounded figures.
// The columns after the first labels align right and are never clipped.
func TextTable(w io.Writer, header []string, labels int, rows [][]string, width int) error {
	p := page{header: header, numeric: make([]bool, len(header))}
	for i := labels; i < len(header); i++ {
		p.numeric[i] = true
	}
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = InertLine(cell)
		}
		p.cells = append(p.cells, cells)
	}
	_, err := io.WriteString(w, p.render(width))
	return err
}
