package transfer

import (
	"strconv"
	"strings"

	"chronicle/internal/fault"
	"chronicle/internal/format/scan"
	"chronicle/internal/store"
	"chronicle/internal/trajectory"
)

// recordPath leads to a value within a record.
type recordPath []pathStep

// pathStep is a member's name or, if that is empty, a position in an array.
type pathStep struct {
	name  string
	index int
}

// ParseColumn reads NAME=PATH.
func ParseColumn(text string) (store.RecordColumn, error) {
	name, path, ok := strings.Cut(text, "=")
	if !ok {
		return store.RecordColumn{}, fault.Invalid.Errorf("--column takes NAME=PATH, as in --column model='$.request.model'")
	}
	_, err := parsePath(path)
	return store.RecordColumn{Name: name, Path: path}, err
}

func parsePaths(columns []store.RecordColumn) ([]recordPath, error) {
	paths := make([]recordPath, len(columns))
	for i, c := range columns {
		var err error
		if paths[i], err = parsePath(c.Path); err != nil {
			return nil, err
		}
	}
	return paths, nil
}

func parsePath(text string) (recordPath, error) {
	path := recordPath{}
	rest, ok := strings.CutPrefix(text, "$")
	for ok && rest != "" {
		var step pathStep
		if inside, isIndex := strings.CutPrefix(rest, "["); isIndex {
			inside, rest, ok = strings.Cut(inside, "]")
			index, err := strconv.ParseUint(inside, 10, 31)
			step.index, ok = int(index), ok && err == nil
		} else {
			end := 1 + strings.IndexAny(rest[1:]+".", ".[")
			step.name, ok, rest = rest[1:end], rest[0] == '.' && end > 1, rest[end:]
		}
		path = append(path, step)
	}
	if !ok {
		return nil, fault.Invalid.Errorf("%q is no path: write $, then .name and [n], as in $.choices[0].text", text)
	}
	return path, nil
}

// follow returns the value at the path, which is missing if there is none.
func (p recordPath) follow(v scan.Value) scan.Value {
	for _, step := range p {
		if step.name != "" {
			v = v.Get(step.name)
		} else {
			v = element(v, step.index)
		}
	}
	return v
}

func element(array scan.Value, index int) scan.Value {
	if array.Kind() == scan.Numbers {
		if numbers := strings.Split(strings.Trim(string(array.JSON()), "[]"), ","); index < len(numbers) {
			return scan.Parse(numbers[index])
		}
	} else if array.Kind() == scan.Array {
		for item := range array.Items() {
			if index--; index < 0 {
				return item
			}
		}
	}
	return scan.Value{}
}

func fillColumns(r *store.Record, v scan.Value, paths []recordPath) {
	for i, path := range paths {
		r.Extra[i] = trajectory.JSON(strings.Clone(string(path.follow(v).JSON())))
	}
}
