//go:build !amd64

package simd

func best() level { return scalar }

// The level is never avx2 here, so these only satisfy the compiler.

func l2RowsAVX2(_, _, _ *float32, _, _ int)                              { panic(avx2) }
func dotRowsAVX2(_, _, _ *float32, _, _ int)                             { panic(avx2) }
func squareRowsAVX2(_, _, _ *float32, _, _ int)                          { panic(avx2) }
func dotTableAVX2(_, _, _ *float32, _ int)                               { panic(avx2) }
func addTablesAVX2(_, _, _, _ *float32, _ int)                           { panic(avx2) }
func roundDownAVX2(_ *byte, _ *float32, _, _ float32)                    { panic(avx2) }
func addBoundsAVX2(_, _, _ *byte, _ *uint32, _ int, _ uint32) int        { panic(avx2) }
func atMostAVX2(_ *byte, _ uint32) uint32                                { panic(avx2) }
func dotBytesAVX2(_ *int32, _ *int16, _ *byte, _, _ int)                 { panic(avx2) }
func sumNibblesAVX2(_ *uint16, _, _ *byte, _ int)                        { panic(avx2) }
func nearestAVX2(_ *float32, _ *int32, _, _, _, _, _ *float32, _, _ int) { panic(avx2) }
