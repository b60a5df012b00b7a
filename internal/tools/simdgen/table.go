package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
)

const tableBytes = 256 * 4

func tableKernels() {
	dotTable()
	addTables()
}

func dotTable() {
	build.TEXT("dotTableAVX2", build.NOSPLIT, "func(out, query, columns *float32, dim int)")
	build.Pragma("noescape")
	out, query, columns, dim := load("out"), load("query"), load("columns"), load("dim")
	quarters := build.GP64()
	build.MOVQ(operand.U32(4), quarters)
	repeat("quarter", quarters, func() {
		sums := zeroed(8)
		q, column, left := build.GP64(), build.GP64(), build.GP64()
		build.MOVQ(query, q)
		build.MOVQ(columns, column)
		build.MOVQ(dim, left)
		repeat("element", left, func() {
			element := build.YMM()
			build.VBROADCASTSS(at(q, 0), element)
			for i, sum := range sums {
				product := build.YMM()
				build.VMULPS(at(column, 32*i), element, product)
				build.VADDPS(product, sum, sum)
			}
			build.ADDQ(operand.U8(4), q)
			build.ADDQ(operand.U32(tableBytes), column)
		})
		for i, sum := range sums {
			build.VMOVUPS(sum, at(out, 32*i))
		}
		build.ADDQ(operand.U32(tableBytes/4), out)
		build.ADDQ(operand.U32(tableBytes/4), columns)
	})
	finish()
}

func addTables() {
	build.TEXT("addTablesAVX2", build.NOSPLIT, "func(out, a, b, least *float32, n int)")
	build.Pragma("noescape")
	out, a, b, least, n := load("out"), load("a"), load("b"), load("least"), load("n")
	repeat("table", n, func() {
		minima := zeroed(4)
		for i := range tableBytes / 32 {
			sum := build.YMM()
			build.VMOVUPS(at(a, 32*i), sum)
			build.VADDPS(at(b, 32*i), sum, sum)
			build.VMOVUPS(sum, at(out, 32*i))
			if i < len(minima) {
				build.VMOVAPS(sum, minima[i])
			} else {
				build.VMINPS(sum, minima[i%4], minima[i%4])
			}
		}
		for _, other := range minima[1:] {
			build.VMINPS(other, minima[0], minima[0])
		}
		build.VMOVSS(fold(build.VMINPS, minima[0]), at(least, 0))
		build.ADDQ(operand.U8(4), least)
		build.ADDQ(operand.U32(tableBytes), out)
		build.ADDQ(operand.U32(tableBytes), a)
		build.ADDQ(operand.U32(tableBytes), b)
	})
	finish()
}
