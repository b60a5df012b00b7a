package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	nearestSignature = "func(least *float32, from *int32, p0, p1, p2, p3, tiles *float32, dim, n int)"
	lessThan         = 0x11
)

// nearestKernel has each lane keep its least score and the tile that gave it.
func nearestKernel() {
	function("nearestAVX2", nearestSignature)
	least, from := load("least"), load("from")
	eachTile(narrow, func(i int, sum, number reg.VecVirtual) {
		better := build.YMM()
		build.VCMPPS(operand.U8(lessThan), at(least, 32*i), sum, better)
		build.VMINPS(at(least, 32*i), sum, sum)
		build.VMOVUPS(sum, at(least, 32*i))
		// Tile numbers only grow, so a maximum serves as a blend.
		build.VPAND(number, better, better)
		build.VPMAXSD(at(from, 32*i), better, better)
		build.VMOVDQU(better, at(from, 32*i))
	})
}

// eachTile scores four points against tiles of 16 centroids, and calls keep for each register of scores.
func eachTile(w width, keep func(i int, sum, number reg.VecVirtual)) {
	points := []reg.Register{load("p0"), load("p1"), load("p2"), load("p3")}
	tiles, dim, n := load("tiles"), load("dim"), load("n")
	number, one, parts := w.zeroed(1)[0], w.splat(1), int(64/w)
	repeat("tile", n, func() {
		sums := make([]reg.VecVirtual, parts*len(points))
		for i := range sums {
			sums[i] = w.vector()
			build.VMOVUPS(w.at(tiles, i%parts), sums[i])
		}
		j := build.GP64()
		build.XORQ(j, j)
		build.Label("element")
		centroids := nextTileRow(w, tiles)
		for p, point := range points {
			element := w.vector()
			build.VBROADCASTSS(at(point, 0).Idx(j, 4), element)
			for part, lanes := range centroids {
				product := w.vector()
				build.VMULPS(lanes, element, product)
				build.VADDPS(product, sums[parts*p+part], sums[parts*p+part])
			}
		}
		build.INCQ(j)
		build.CMPQ(j, dim)
		build.JL(operand.LabelRef("element"))
		build.ADDQ(operand.U8(64), tiles)
		for i, sum := range sums {
			keep(i, sum, number)
		}
		build.VPADDD(one, number, number)
	})
	finish()
}

// nextTileRow moves tiles on by 16 floats, and loads the 16 there.
func nextTileRow(w width, tiles reg.Register) []reg.VecVirtual {
	build.ADDQ(operand.U8(64), tiles)
	parts := make([]reg.VecVirtual, 64/w)
	for i := range parts {
		parts[i] = w.vector()
		build.VMOVUPS(w.at(tiles, i), parts[i])
	}
	return parts
}
