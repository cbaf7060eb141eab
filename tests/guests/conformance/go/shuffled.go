package main

import (
	"errors"
	"iter"
	"math"
	"strconv"
	"strings"

	"mrwasm"
)

type counts = mrwasm.Emitter[string, int]

// Lines are "int|text|bytes|float|bool". The bytes are the UTF-8 of that field, then 0x00 and
// 0xFF. An int, text or float of "-" is null. Every kind crosses to the host, back, and again.
func kinds() mrwasm.Step {
	type key struct {
		Int  *int64  `mrwasm:"int"`
		Text *string `mrwasm:"text,descending"`
	}
	type value struct {
		Bytes []byte   `mrwasm:"bytes"`
		Float *float64 `mrwasm:"float"`
		Bool  bool     `mrwasm:"bool"`
	}
	parse := func(line string, out *mrwasm.Emitter[key, value]) error {
		fields := strings.Split(line, "|")
		k, v := key{}, value{Bytes: []byte(fields[2] + "\x00\xFF"), Bool: fields[4] == "true"}
		if fields[0] != "-" {
			number, err := strconv.ParseInt(fields[0], 10, 64)
			if err != nil {
				return err
			}
			k.Int = &number
		}
		if fields[1] != "-" {
			k.Text = &fields[1]
		}
		if fields[3] != "-" {
			number, err := strconv.ParseFloat(fields[3], 64)
			if err != nil {
				return err
			}
			v.Float = &number
		}
		out.Emit(k, v)
		return nil
	}
	copyGroup := func(k key, values iter.Seq[value], out *mrwasm.Emitter[key, value]) error {
		for v := range values {
			out.Emit(k, v)
		}
		return nil
	}
	return mrwasm.Reduce(mrwasm.Map(parse), copyGroup)
}

// Lines are "key number".
func folds() mrwasm.Step {
	type summary struct {
		sum, min int
		max      float64
		first    string
	}
	spread := func(line string, out *mrwasm.Emitter[string, summary]) error {
		key, text, _ := strings.Cut(line, " ")
		number, err := strconv.Atoi(text)
		if err != nil {
			return err
		}
		out.Emit(key, summary{number, number, float64(number) / 2, text})
		return nil
	}
	return mrwasm.Map(spread).Fold(mrwasm.Sum, mrwasm.Min, mrwasm.Max, mrwasm.First)
}

func distinct() mrwasm.Step {
	return mrwasm.Map(copyLine[string]).Distinct().Columns("line")
}

// Lines are "key number". Each key's largest numbers are kept, and the rest are left unread.
func secondarySort() mrwasm.Step {
	type rankedKey = mrwasm.Pair[string, mrwasm.Desc[int]]
	type ranked = mrwasm.Pair[mrwasm.Desc[int], string]
	most := must(mrwasm.ParameterOr("most", math.MaxInt))

	rank := func(line string, out *mrwasm.Emitter[rankedKey, string]) error {
		key, text, _ := strings.Cut(line, " ")
		number, err := strconv.Atoi(text)
		if err != nil {
			return err
		}
		out.Emit(mrwasm.PairOf(key, mrwasm.DescOf(number)), line)
		return nil
	}
	keep := func(key string, rows iter.Seq[ranked], out *mrwasm.Emitter[string, ranked]) error {
		kept := 0
		for row := range rows {
			if kept == most {
				break
			}
			out.Emit(key, row)
			kept++
		}
		return nil
	}
	sorted := mrwasm.SecondarySort(mrwasm.Map(rank))
	return mrwasm.Reduce(sorted, keep).Columns("key", "number", "line")
}

// Word count, with words that start with a to m in the last part and all others in the first.
func everyRole() mrwasm.Step {
	part := func(word string, parts int) int {
		if 'a' <= word[0] && word[0] <= 'm' {
			return parts - 1
		}
		return 0
	}
	words := mrwasm.Map(eachWord).Combine(add).Partition(part)
	return mrwasm.Reduce(words, add).Columns("word", "count")
}

// How many words there are of each frequency, commonest first.
func steps() []mrwasm.Step {
	type frequency = mrwasm.Desc[int]
	flip := func(row mrwasm.Row[string, int], out *mrwasm.Emitter[frequency, string]) error {
		out.Emit(mrwasm.DescOf(row.Value), row.Key)
		return nil
	}
	tally := func(count frequency, words iter.Seq[string], out *mrwasm.Emitter[int, int]) error {
		total := 0
		for range words {
			total++
		}
		out.Emit(count.Value, total)
		return nil
	}
	return []mrwasm.Step{
		mrwasm.Map(eachWord).Fold(mrwasm.Sum).Named("count"),
		mrwasm.Reduce(mrwasm.Map(flip), tally).Named("tally").Columns("count", "words"),
	}
}

// Each map task ends with its number of lines. The reducer keeps a running total, and ends with it.
func hooks() mrwasm.Step {
	fromZero := func() (*int, error) { return new(0), nil }
	emitAs := func(key string) func(*int, *counts) error {
		return func(total *int, out *counts) error {
			out.Emit(key, *total)
			return nil
		}
	}
	countLine := func(lines *int, line string, out *counts) error {
		*lines++
		return eachWord(line, out)
	}
	accumulate := func(total *int, word string, numbers iter.Seq[int], out *counts) error {
		*total += sum(numbers)
		out.Emit(word, *total)
		return nil
	}
	words := mrwasm.MapStateful(fromZero, countLine, emitAs("(lines)"))
	totals := mrwasm.ReduceStateful(words, fromZero, accumulate, emitAs("(total)"))
	return totals.Columns("word", "total")
}

// The inputs left and right have lines of "key value". Keys without a pair go to unmatched.
func join() mrwasm.Step {
	type sided struct {
		isRight bool
		value   string
	}
	type pair struct{ left, right string }
	unmatched := mrwasm.NewOutput[string]("unmatched")

	side := func(name string) mrwasm.Mapped[string, sided] {
		return mrwasm.Map(func(line string, out *mrwasm.Emitter[string, sided]) error {
			key, value, _ := strings.Cut(line, " ")
			out.Emit(key, sided{name == "right", value})
			return nil
		}).OnInput(name)
	}
	pairUp := func(key string, rows iter.Seq[sided], out *mrwasm.Emitter[string, pair]) error {
		var lefts, rights []string
		for row := range rows {
			if row.isRight {
				rights = append(rights, row.value)
			} else {
				lefts = append(lefts, row.value)
			}
		}
		if len(lefts) == 0 || len(rights) == 0 {
			unmatched.Emit(out, key)
		}
		for _, left := range lefts {
			for _, right := range rights {
				out.Emit(key, pair{left, right})
			}
		}
		return nil
	}
	return mrwasm.Reduce(side("left").And(side("right")), pairUp).WithOutputs(unmatched)
}

// The mapper fails on "bad", and the reducer on "worse", each after it has emitted a row.
func failing() mrwasm.Step {
	mapper := func(line string, out *counts) error {
		out.Emit(line, 1)
		if line == "bad" {
			return errors.New("a bad line")
		}
		return nil
	}
	reducer := func(key string, numbers iter.Seq[int], out *counts) error {
		out.Emit(key, sum(numbers))
		if key == "worse" {
			return errors.New("a bad key")
		}
		return nil
	}
	return mrwasm.Reduce(mrwasm.Map(mapper), reducer).Columns("line", "count")
}

func eachWord(line string, out *counts) error {
	for word := range mrwasm.Words(line) {
		out.Emit(word, 1)
	}
	return nil
}

func add(key string, numbers iter.Seq[int], out *counts) error {
	out.Emit(key, sum(numbers))
	return nil
}

func sum(numbers iter.Seq[int]) int {
	total := 0
	for number := range numbers {
		total += number
	}
	return total
}
