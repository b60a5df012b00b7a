package fst

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"
)

// Build maps each of the keys, which must be sorted and distinct, to its
// position. It shares prefixes only.
func Build(keys []string) *Map {
	w := writer{data: binary.LittleEndian.AppendUint64(nil, version)}
	w.data = binary.LittleEndian.AppendUint64(w.data, 0)
	var root int
	if len(keys) == 0 {
		root = w.general(false, nil)
	} else {
		root = w.subtree(keys, 0)
	}
	w.data = binary.LittleEndian.AppendUint64(w.data, uint64(len(keys)))
	w.data = binary.LittleEndian.AppendUint64(w.data, uint64(root))
	return &Map{binary.LittleEndian.AppendUint32(w.data, checksum(w.data)), root}
}

type writer struct{ data []byte }

type transition struct {
	input           byte
	address, output int
}

// subtree writes what follows the first depth bytes, which the keys share.
func (w *writer) subtree(keys []string, depth int) (address int) {
	first, last, fork := keys[0], keys[len(keys)-1], depth
	for fork < len(first) && first[fork] == last[fork] {
		fork++
	}
	if len(keys) > 1 {
		var transitions []transition
		from, final := 0, len(first) == fork
		if final {
			from = 1
		}
		for from < len(keys) {
			input, to := keys[from][fork], from+1
			for to < len(keys) && keys[to][fork] == input {
				to++
			}
			transitions = append(transitions, transition{input, w.subtree(keys[from:to], fork+1), from})
			from = to
		}
		address = w.general(final, transitions)
	}
	for i := fork - 1; i >= depth; i-- {
		form := byte(formNext)
		if address == 0 {
			w.data, form = append(w.data, 0, 1<<4), formSingle
		}
		common := strings.IndexByte(commonInputs, first[i]) + 1
		if common == 0 {
			w.data = append(w.data, first[i])
		}
		w.data = append(w.data, form|byte(common))
		address = len(w.data) - 1
	}
	return address
}

func (w *writer) number(x, size int) {
	for i := range size {
		w.data = append(w.data, byte(x>>(8*i)))
	}
}

func (w *writer) general(final bool, transitions []transition) (address int) {
	start, deltaBytes, outputBytes := len(w.data), 1, 0
	delta := func(t transition) int {
		if t.address == 0 {
			return 0
		}
		return start - t.address
	}
	for _, t := range transitions {
		deltaBytes = max(deltaBytes, (bits.Len(uint(delta(t)))+7)/8)
		outputBytes = max(outputBytes, (bits.Len(uint(t.output))+7)/8)
	}
	var state byte
	if final {
		state = flagFinal
		w.number(0, outputBytes)
	}
	for _, t := range slices.Backward(transitions) {
		w.number(t.output, outputBytes)
	}
	for _, t := range slices.Backward(transitions) {
		w.number(delta(t), deltaBytes)
	}
	for _, t := range slices.Backward(transitions) {
		w.data = append(w.data, t.input)
	}
	count := len(transitions)
	if count > maxUntabled {
		table := slices.Repeat([]byte{255}, tableBytes)
		for i, t := range transitions {
			table[t.input] = byte(i)
		}
		w.data = append(w.data, table...)
	}
	w.data = append(w.data, byte(deltaBytes<<4|outputBytes))
	switch {
	case count == 256:
		w.data = append(w.data, 1)
	case count == 0 || count > lowBits:
		w.data = append(w.data, byte(count))
	default:
		state |= byte(count)
	}
	w.data = append(w.data, state)
	return len(w.data) - 1
}
