// Package simd holds the kernels of vector search. Each has a plain Go twin that
// rounds in the same order, so an answer does not depend on the processor.
package simd

import (
	"fmt"
	"os"
	"strings"
)

type level uint8

const (
	scalar level = iota
	avx2
)

var active, capError = choose(os.Getenv("JAVELIN_SIMD"), best())

// choose returns the highest level that both the cap and the processor allow.
func choose(limit string, offered level) (level, error) {
	switch strings.ToLower(limit) {
	case "", "avx2", "avx512":
		return offered, nil
	case "scalar", "neon":
		return scalar, nil
	}
	return offered, fmt.Errorf("JAVELIN_SIMD is %q; use scalar, avx2, avx512 or neon", limit)
}

func (l level) String() string { return [...]string{"scalar", "avx2"}[l] }

// Level names the kernels in use.
func Level() string { return active.String() }

// CheckEnv reports a value of JAVELIN_SIMD that names no level, and so caps nothing.
func CheckEnv() error { return capError }
