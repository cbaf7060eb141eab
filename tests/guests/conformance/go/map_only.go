package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"

	"mrwasm"
)

func context() mrwasm.Step {
	type place struct {
		file   string
		offset int64
	}
	prefix := must(mrwasm.Parameter[string]("prefix"))
	locate := func(line string, out *mrwasm.Emitter[place, string]) error {
		fmt.Println("saw", line)
		out.Count("lines", 1)
		out.Emit(place{out.File(), out.Offset()}, prefix+line)
		return nil
	}
	return mrwasm.Map(locate).Columns("file", "offset", "line")
}

// Set-up lists /cache. Each line is a path, and its row is those names and that file's text.
func sideFiles() mrwasm.Step {
	list := func() (string, error) {
		entries, err := os.ReadDir("/cache")
		var names []string
		for _, entry := range entries {
			names = append(names, entry.Name())
		}
		return strings.Join(names, " "), err
	}
	read := func(names, path string, out *mrwasm.Emitter[string, string]) error {
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		out.Emit(names, string(text))
		return nil
	}
	return mrwasm.MapWith(list, read).Columns("names", "text")
}

// A line that holds N gives the numbers below N, which may be more than fit in memory.
func fanOut(line string, out *mrwasm.RowEmitter[int]) error {
	count, err := strconv.Atoi(line)
	if err != nil {
		return err
	}
	for number := range count {
		out.EmitRow(number)
	}
	return nil
}

func copyLine[T string | []byte](line T, out *mrwasm.RowEmitter[T]) error {
	out.EmitRow(line)
	return nil
}

// From the language's usual generator, which the job does not seed.
func random(_ string, out *mrwasm.RowEmitter[int64]) error {
	out.EmitRow(rand.Int64())
	return nil
}

// On the line "boom", it fails in the language's own abrupt way.
func crash(line string, out *mrwasm.RowEmitter[string]) error {
	if line == "boom" {
		panic("the line is boom")
	}
	out.EmitRow(line)
	return nil
}

// The compiler checks types, except that a string may hold bytes that are not text.
func wrongType(line string, out *mrwasm.RowEmitter[string]) error {
	out.EmitRow(line + "\xFF")
	return nil
}

func tooBig(_ string, out *mrwasm.RowEmitter[uint64]) error {
	out.EmitRow(math.MaxInt64 + 1)
	return nil
}

func columns() mrwasm.Step {
	type stock struct {
		Units  *int64 `mrwasm:"units_sold"`
		Others string `mrwasm:"other_columns"`
	}
	return mrwasm.Map(func(row stock, out *mrwasm.RowEmitter[stock]) error {
		if row.Units != nil {
			row.Units = new(2 * *row.Units)
		}
		out.EmitRow(row)
		return nil
	})
}
