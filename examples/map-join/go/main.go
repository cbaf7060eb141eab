// Joins --input FILE ("name id") with the side file --file FILE#addresses ("id name").
//
// The addresses fit in memory, so nothing is shuffled and the rows stay in input order.
package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"mrwasm"
)

func main() {
	mrwasm.Run(mrwasm.MapWith(loadAddresses, join).Columns("factory", "address"))
}

func join(addresses map[int]string, line string, out *mrwasm.Emitter[string, string]) error {
	line = trim(line)
	space := strings.LastIndexByte(line, ' ')
	factory, idText := line[:max(space, 0)], line[space+1:]
	id, err := strconv.Atoi(idText)
	if err != nil {
		return checkBadID(idText, out.Offset() == 0)
	}
	if address, ok := addresses[id]; ok {
		out.Emit(factory, address)
	}
	return nil
}

func loadAddresses() (map[int]string, error) {
	data, err := os.ReadFile("addresses")
	if err != nil {
		return nil, err
	}
	text := strings.TrimPrefix(string(data), "\uFEFF")
	lines := strings.Split(strings.ReplaceAll(text, "\r", "\n"), "\n")
	addresses := make(map[int]string, len(lines))
	for index, line := range lines {
		idText, name, _ := strings.Cut(trim(line), " ")
		id, err := strconv.Atoi(idText)
		if err != nil {
			if err := checkBadID(idText, index == 0); err != nil {
				return nil, err
			}
			continue
		}
		if _, ok := addresses[id]; ok {
			return nil, fmt.Errorf("the id %d has two addresses", id)
		}
		addresses[id] = name
	}
	return addresses, nil
}

// checkBadID allows an id that is not a number only on a blank line, or in the header.
func checkBadID(id string, isFirstLine bool) error {
	if strings.TrimSpace(id) == "" || isFirstLine {
		return nil
	}
	return fmt.Errorf("the id %q is not a number", id)
}

func trim(line string) string {
	return strings.Trim(line, " \t\n\f\r")
}
