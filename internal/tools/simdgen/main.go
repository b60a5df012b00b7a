// Command simdgen writes the amd64 assembly of internal/simd.
//
// No kernel fuses a multiply with an add, and each sums in the order of its Go
// twin, so that every level gives the same bits.
package main

import "github.com/mmcloughlin/avo/build"

//go:generate go run . -out ../../simd/kernels_amd64.s -stubs ../../simd/kernels_amd64.go -pkg simd

func main() {
	distanceKernels()
	tableKernels()
	boundKernels()
	codeKernels()
	nearestKernel()
	build.Generate()
}
