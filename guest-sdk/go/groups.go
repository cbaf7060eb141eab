package mrwasm

import (
	"mrwasm/internal/host"
	"mrwasm/internal/table"
)

// groups walks through a reducer's input, in which one group may span many batches.
type groups struct {
	keys, values table.Table
	ends         []uint32
	// continues is whether the batch's last group goes on in the next.
	continues bool

	// position is the current group's place in the batch. Its unread values are from row to end.
	position, row, end int
	// drained is whether a loop has run to the end of the current group.
	drained bool
	// finished counts the groups before the current one.
	finished int
}

func (g *groups) nextGroup() bool {
	if g.position+1 >= len(g.ends) {
		return g.fetch()
	}
	g.position++
	g.end = int(g.ends[g.position])
	return true
}

// finishGroup passes over the values that the reducer left unread.
func (g *groups) finishGroup() {
	for g.fetchRestOfGroup() {
	}
	g.row, g.drained = g.end, false
	g.finished++
}

func (g *groups) fetchRestOfGroup() bool {
	return g.continues && g.position+1 == len(g.ends) && g.fetch()
}

// fetch moves to the first group of the next batch, if there is one.
func (g *groups) fetch() bool {
	batch, ok := host.NextGroups()
	if !ok {
		return false
	}
	g.keys.Load(batch.Keys)
	g.values.Load(batch.Values)
	g.ends, g.continues = batch.Ends, batch.Continues
	g.position, g.row, g.end = 0, 0, int(batch.Ends[0])
	return true
}
