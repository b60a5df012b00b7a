package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	screenRows = 6
	notGreater = 0x1a
)

// screenKernel multiplies six rows with tiles of 16 queries, in twelve registers.
func screenKernel() {
	build.TEXT("screenAVX2", build.NOSPLIT, "func(passing *uint16, rows, weights, limits, tiles *float32, dim, n int)")
	build.Pragma("noescape")
	passing, rows, weights, limits, tiles := load("passing"), load("rows"), load("weights"), load("limits"), load("tiles")
	stride, n := load("dim"), load("n")
	build.SHLQ(operand.U8(2), stride)
	repeat("tile", n, func() {
		sums := make([]reg.VecVirtual, 2*screenRows)
		for i := range sums {
			sums[i] = build.YMM()
			build.VBROADCASTSS(at(weights, 4*(i/2)), sums[i])
			build.VMULPS(at(tiles, 32*(i%2)), sums[i], sums[i])
		}
		eachElement(rows, stride, func(elements []operand.Mem) {
			build.ADDQ(operand.U8(64), tiles)
			factors := [2]reg.VecVirtual{build.YMM(), build.YMM()}
			for half, lanes := range factors {
				build.VMOVUPS(at(tiles, 32*half), lanes)
			}
			for row, address := range elements {
				element := build.YMM()
				build.VBROADCASTSS(address, element)
				for half, lanes := range factors {
					build.VFMADD231PS(lanes, element, sums[2*row+half])
				}
			}
		})
		build.ADDQ(operand.U8(64), tiles)
		for i, sum := range sums {
			limit, mask := build.YMM(), build.GP32()
			build.VBROADCASTSS(at(limits, 4*(i/2)), limit)
			build.VCMPPS(operand.U8(notGreater), limit, sum, sum)
			build.VMOVMSKPS(sum, mask)
			build.MOVB(mask.As8(), at(passing, i))
		}
		build.ADDQ(operand.U8(2*screenRows), passing)
	})
	finish()
}

// eachElement emits a loop over the columns of six rows that lie stride bytes apart.
func eachElement(rows, stride reg.Register, body func(elements []operand.Mem)) {
	first, fourth, end := build.GP64(), build.GP64(), build.GP64()
	build.MOVQ(rows, first)
	build.LEAQ(at(rows, 0).Idx(stride, 1), end)
	build.LEAQ(at(end, 0).Idx(stride, 2), fourth)
	var elements []operand.Mem
	for _, base := range []operand.Mem{at(first, 0), at(fourth, 0)} {
		elements = append(elements, base, base.Idx(stride, 1), base.Idx(stride, 2))
	}
	build.Label("element")
	body(elements)
	build.ADDQ(operand.U8(4), first)
	build.ADDQ(operand.U8(4), fourth)
	build.CMPQ(first, end)
	build.JB(operand.LabelRef("element"))
}

func prefetchKernel() {
	build.TEXT("prefetchAVX2", build.NOSPLIT, "func(from *byte, lines int)")
	build.Pragma("noescape")
	from := load("from")
	repeat("line", load("lines"), func() {
		build.PREFETCHT0(at(from, 0))
		build.ADDQ(operand.U8(64), from)
	})
	build.RET()
}
