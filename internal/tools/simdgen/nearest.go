package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// nearestKernel scores four points against tiles of 16 centroids, in eight
// registers. Each lane keeps its least score and the tile that gave it.
func nearestKernel() {
	build.TEXT("nearestAVX2", build.NOSPLIT, "func(least *float32, from *int32, p0, p1, p2, p3, tiles *float32, dim, n int)")
	build.Pragma("noescape")
	least, from := load("least"), load("from")
	points := []reg.Register{load("p0"), load("p1"), load("p2"), load("p3")}
	tiles, dim, n := load("tiles"), load("dim"), load("n")
	number, one := zeroed(1)[0], splat(1)
	repeat("tile", n, func() {
		sums := make([]reg.VecVirtual, 2*len(points))
		for i := range sums {
			sums[i] = build.YMM()
			build.VMOVUPS(at(tiles, 32*(i%2)), sums[i])
		}
		j := build.GP64()
		build.XORQ(j, j)
		build.Label("element")
		build.ADDQ(operand.U8(64), tiles)
		centroids := [2]reg.VecVirtual{build.YMM(), build.YMM()}
		for half, lanes := range centroids {
			build.VMOVUPS(at(tiles, 32*half), lanes)
		}
		for p, point := range points {
			element := build.YMM()
			build.VBROADCASTSS(at(point, 0).Idx(j, 4), element)
			for half, lanes := range centroids {
				product := build.YMM()
				build.VMULPS(lanes, element, product)
				build.VADDPS(product, sums[2*p+half], sums[2*p+half])
			}
		}
		build.INCQ(j)
		build.CMPQ(j, dim)
		build.JL(operand.LabelRef("element"))
		build.ADDQ(operand.U8(64), tiles)

		const lessThan = 0x11
		for i, sum := range sums {
			better := build.YMM()
			build.VCMPPS(operand.U8(lessThan), at(least, 32*i), sum, better)
			build.VMINPS(at(least, 32*i), sum, sum)
			build.VMOVUPS(sum, at(least, 32*i))
			// Tile numbers only grow, so a maximum serves as a blend.
			build.VPAND(number, better, better)
			build.VPMAXSD(at(from, 32*i), better, better)
			build.VMOVDQU(better, at(from, 32*i))
		}
		build.VPADDD(one, number, number)
	})
	finish()
}
