package simd

import "golang.org/x/sys/cpu"

func best() level {
	if cpu.X86.HasAVX2 {
		return avx2
	}
	return scalar
}
