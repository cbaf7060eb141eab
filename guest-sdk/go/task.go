package mrwasm

import (
	"fmt"

	"mrwasm/internal/host"
)

// A task is the part of an [Emitter] that does not depend on its types.
type task struct {
	main  outbox
	named []namedOutbox

	counters map[string]*int64

	// mapping is whether a mapper has a record, and position is its place in the batch.
	mapping  bool
	position int
	// The batch's origin is fetched when it is first wanted.
	file    string
	offsets []uint64
}

type namedOutbox struct {
	*outbox
	output *namedOutput
}

// Count adds to a counter, which the summary and the report show.
func (t *task) Count(name string, amount int64) {
	total := t.counters[name]
	if total == nil {
		if t.counters == nil {
			t.counters = map[string]*int64{}
		}
		total = new(int64)
		t.counters[name] = total
	}
	sum := *total + amount
	if (sum < *total) != (amount < 0) {
		panic(fmt.Sprintf("mrwasm: the counter %q does not fit in an int64", name))
	}
	*total = sum
}

// File is the path of the file that a mapper's record is from.
func (t *task) File() string {
	t.fetchOrigin()
	return t.file
}

// Offset is the byte offset at which a mapper's record starts in its file.
func (t *task) Offset() int64 {
	t.fetchOrigin()
	return int64(t.offsets[t.position])
}

func (t *task) fetchOrigin() {
	if !t.mapping {
		panic("mrwasm: only a mapper's record has a file and an offset")
	}
	if t.offsets == nil {
		t.file, t.offsets = host.RecordsOrigin()
	}
}

func (t *task) addOutput(output *namedOutput) *outbox {
	box := &outbox{}
	box.open(output.fields, len(t.named))
	t.named = append(t.named, namedOutbox{box, output})
	return box
}

func (t *task) outboxOf(output *namedOutput) *outbox {
	for _, named := range t.named {
		if named.output == output {
			return named.outbox
		}
	}
	if host.Present {
		panic(fmt.Sprintf("mrwasm: the output %q was not declared by WithOutputs", output.name))
	}
	return t.addOutput(output)
}

// conclude keeps the rows of the record or group at position or, given an error, rejects it.
func (t *task) conclude(position int, err error) {
	if err != nil {
		t.reject(position, err)
		return
	}
	t.main.settle()
	for _, named := range t.named {
		named.settle()
	}
}

func (t *task) reject(position int, err error) {
	inTime := t.main.takeBack()
	for _, named := range t.named {
		inTime = inTime && named.takeBack()
	}
	if !inTime {
		Fatal(err)
	}
	host.Reject(position, messageOf(err))
}

// flush sends all that is left.
func (t *task) flush() {
	t.main.send()
	for _, named := range t.named {
		named.send()
	}
	for name, total := range t.counters {
		host.Count(name, *total)
	}
	clear(t.counters)
}
