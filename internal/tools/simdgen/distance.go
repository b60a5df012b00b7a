package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A term replaces row with what its elements add to the sums.
type term func(query operand.Op, row reg.VecVirtual)

func distanceKernels() {
	masks := build.GLOBL("tailMasks", build.RODATA|build.NOPTR)
	for i := range 8 {
		build.DATA(4*i, operand.U32(0xffffffff))
	}
	for i := range 8 {
		build.DATA(32+4*i, operand.U32(0))
	}
	rowsKernel("l2RowsAVX2", masks, func(query operand.Op, row reg.VecVirtual) {
		build.VSUBPS(query, row, row)
		build.VMULPS(row, row, row)
	})
	rowsKernel("dotRowsAVX2", masks, func(query operand.Op, row reg.VecVirtual) {
		build.VMULPS(query, row, row)
	})
	rowsKernel("squareRowsAVX2", masks, func(_ operand.Op, row reg.VecVirtual) {
		build.VMULPS(row, row, row)
	})
}

func load(name string) reg.Register { return build.Load(build.Param(name), build.GP64()) }

func at(base reg.Register, offset int) operand.Mem { return operand.Mem{Base: base, Disp: offset} }

func zeroed(n int) []reg.VecVirtual {
	regs := make([]reg.VecVirtual, n)
	for i := range regs {
		regs[i] = build.YMM()
		build.VXORPS(regs[i], regs[i], regs[i])
	}
	return regs
}

// repeat emits body, to run as many times as count says, which must not be zero.
func repeat(label string, count reg.Register, body func()) {
	build.Label(label)
	body()
	build.DECQ(count)
	build.JNZ(operand.LabelRef(label))
}

func finish() {
	build.VZEROUPPER()
	build.RET()
}

func rowsKernel(name string, masks operand.Mem, term term) {
	build.TEXT(name, build.NOSPLIT, "func(out, query, rows *float32, dim, n int)")
	build.Pragma("noescape")
	out, query, rows, dim, n := load("out"), load("query"), load("rows"), load("dim"), load("n")

	tail, maskAt, mask := build.GP64(), build.GP64(), build.YMM()
	build.MOVQ(dim, tail)
	build.ANDQ(operand.U8(7), tail)
	build.SHLQ(operand.U8(2), tail)
	build.LEAQ(masks, maskAt)
	build.SUBQ(tail, maskAt)
	build.VMOVDQU(at(maskAt, 32), mask)

	repeat("row", n, func() {
		sums := zeroed(4)
		q, left := build.GP64(), build.GP64()
		build.MOVQ(query, q)
		build.MOVQ(dim, left)
		consume := func(label string, vectors int) {
			build.CMPQ(left, operand.U8(8*vectors))
			build.JL(operand.LabelRef(label + "Done"))
			build.Label(label)
			for i := range vectors {
				row := build.YMM()
				build.VMOVUPS(at(rows, 32*i), row)
				term(at(q, 32*i), row)
				build.VADDPS(row, sums[i], sums[i])
			}
			build.ADDQ(operand.U32(32*vectors), rows)
			build.ADDQ(operand.U32(32*vectors), q)
			build.SUBQ(operand.U8(8*vectors), left)
			build.CMPQ(left, operand.U8(8*vectors))
			build.JGE(operand.LabelRef(label))
			build.Label(label + "Done")
		}
		consume("wide", 4)
		consume("narrow", 1)

		build.TESTQ(tail, tail)
		build.JZ(operand.LabelRef("reduce"))
		row, part := build.YMM(), build.YMM()
		build.VMASKMOVPS(at(rows, 0), mask, row)
		build.VMASKMOVPS(at(q, 0), mask, part)
		term(part, row)
		build.VADDPS(row, sums[0], sums[0])
		build.ADDQ(tail, rows)

		build.Label("reduce")
		build.VADDPS(sums[1], sums[0], sums[0])
		build.VADDPS(sums[3], sums[2], sums[2])
		build.VADDPS(sums[2], sums[0], sums[0])
		build.VMOVSS(fold(build.VADDPS, sums[0]), at(out, 0))
		build.ADDQ(operand.U8(4), out)
	})
	finish()
}

// fold combines eight lanes by halves and returns the register whose first lane holds the result.
func fold(combine func(...operand.Op), lanes reg.VecVirtual) reg.Register {
	low, high := lanes.AsX(), build.XMM()
	build.VEXTRACTF128(operand.U8(1), lanes, high)
	combine(high, low, low)
	build.VMOVHLPS(low, low, high)
	combine(high, low, low)
	build.VMOVSHDUP(low, high)
	combine(high, low, low)
	return low
}
