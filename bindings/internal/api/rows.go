package api

import (
	"errors"
	"fmt"

	lua "github.com/yuin/gopher-lua"

	"weft/lib/stats"
	"weft/lib/table"
)

// ShareCell is a share's value, or nil for 0 out of 0.
func ShareCell(share *stats.Share) any {
	if share.Total == 0 {
		return nil
	}
	return share.Value()
}

// Cell is Plain, for the places where a share stands for its value.
func Cell(value Value) (any, bool) {
	if share, ok := Held[*stats.Share](value); ok {
		return ShareCell(share), true
	}
	return Plain(value)
}

// Cells reads a record as a row of a table.
func (r *Runtime) Cells(record Table) ([]table.Cell, error) {
	var cells []table.Cell
	for key, value := range record.All() {
		name, named := key.(lua.LString)
		if !named {
			return nil, fmt.Errorf("every cell needs a column name, as in {load = 0.3}; got the key %s", r.Brief(key))
		}
		cell, plain := Cell(value)
		if !plain {
			return nil, fmt.Errorf("%s: %w", name, r.Mismatch("a number, a string or a boolean", value))
		}
		cells = append(cells, table.Cell{Column: string(name), Value: cell})
	}
	if len(cells) == 0 {
		return nil, errors.New("the row is empty")
	}
	return cells, nil
}

const (
	// writingCost is the memory for each byte of a table's text as it is written out.
	writingCost = 2
	// drawingCost is more, for the one row that is being drawn in a grid.
	drawingCost = 32
	// longText is the text in a row of results that could outweigh the row itself, since rows may share it.
	longText = 1 << 10
)

func textBytes(cells []table.Cell) (size int) {
	for _, cell := range cells {
		text, _ := cell.Value.(string)
		size += len(text)
	}
	return size
}

// Records makes a Lua list of a table's rows.
func (r *Runtime) Records(t *table.Table) Value {
	list := r.VM.L.CreateTable(len(t.Rows), 0)
	for i, row := range t.Rows {
		record := r.VM.L.CreateTable(0, len(row))
		for column, cell := range row {
			record.RawSetString(t.Columns[column], r.Encode(cell))
		}
		list.RawSetInt(i+1, record)
	}
	return list
}

// Rows makes a table of records, which came in argument i.
func (c Call) Rows(i int, records []Table) *table.Table {
	rows, size := &table.Table{}, 0
	for n, record := range records {
		cells, err := c.Runtime().Cells(record)
		if err != nil {
			c.CheckArg(i, fmt.Errorf("row %d: %w", n+1, err))
		}
		rows.Add(cells...)
		size += textBytes(cells)
	}
	c.Reserve(writingCost * size)
	return rows
}

// AddResult adds a row to the script's output.
func (r *Runtime) AddResult(record Table) error {
	host := r.Host
	cells, err := r.Cells(record)
	if err != nil {
		return err
	}
	for i := range cells {
		if cells[i].Value == "" {
			cells[i].Value = nil
		}
	}
	if size := textBytes(cells); size > longText {
		host.longResults += size
		if err := r.Afford(writingCost*host.longResults + drawingCost*size); err != nil {
			return err
		}
	}
	host.Results.Add(cells...)
	host.keepShares(record)
	return nil
}

// keepShares remembers the counts behind the last row of results.
func (h *Host) keepShares(record Table) {
	for key, value := range record.All() {
		if share, ok := Held[*stats.Share](value); ok && share.Total > 0 {
			row := len(h.Results.Rows) - 1
			if len(h.Shares) <= row {
				h.Shares = append(append(h.Shares, make([]map[string]stats.Share, row-len(h.Shares))...), map[string]stats.Share{})
			}
			h.Shares[row][key.String()] = *share
		}
	}
}
