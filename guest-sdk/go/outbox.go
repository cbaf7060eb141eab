package mrwasm

import (
	"mrwasm/internal/host"
	"mrwasm/internal/table"
)

const (
	// Rows are sent between records once there are this many bytes.
	batchBytes = 128 << 10
	// They are sent in the middle of a record only past this, as they cannot then be taken back.
	maxBatchBytes = 768 << 10

	mainOutput = -1
)

// An outbox holds one output's rows until there are enough to send.
type outbox struct {
	rows table.Table
	// index is the output's place among the named outputs, or mainOutput.
	index int
	// settled is how many of the rows are from earlier records.
	settled int
	// sentEarly is whether some of this record's rows have been sent.
	sentEarly bool
}

func (o *outbox) open(fields []table.Field, index int) {
	o.rows, o.index = table.New(fields), index
	o.rows.WhenLargerThan(maxBatchBytes, func() {
		o.send()
		o.sentEarly = true
	})
}

// settle keeps the record's rows for good.
func (o *outbox) settle() {
	if o.rows.Size() >= batchBytes {
		o.send()
	}
	o.settled, o.sentEarly = o.rows.Len(), false
}

// takeBack drops the record's rows, and reports whether it was in time to drop them all.
func (o *outbox) takeBack() bool {
	o.rows.Truncate(o.settled)
	return !o.sentEarly
}

func (o *outbox) send() {
	// In a unit test, the rows stay to be looked at.
	if !host.Present || o.rows.Len() == 0 {
		return
	}
	if o.index == mainOutput {
		host.Emit(o.rows.Batch())
	} else {
		host.EmitTo(o.index, o.rows.Batch())
	}
	o.rows.Truncate(0)
	o.settled = 0
}
