// Command simdgen writes the amd64 assembly of internal/simd, one level a run.
//
// No kernel fuses a multiply with an add, and each sums in the order of its Go
// twin, so that every level gives the same bits.
package main

import (
	"flag"
	"log"
	"os"
	"regexp"

	"github.com/mmcloughlin/avo/build"
)

//go:generate go run . -pkg simd avx2

var levels = map[string]func(){
	"avx2": avx2Kernels,
}

func avx2Kernels() {
	distanceKernels()
	tableKernels()
	boundKernels()
	codeKernels()
	nearestKernel()
	screenKernel()
	prefetchKernel()
}

func main() {
	flag.Parse()
	level := flag.Arg(0)
	levels[level]()
	prefix := "../../simd/" + level
	check(flag.Set("out", prefix+"_amd64.s"))
	check(flag.Set("stubs", prefix+"_amd64.go"))
	build.Generate()

	stubs, err := os.ReadFile(prefix + "_amd64.go")
	check(err)
	check(os.WriteFile(prefix+"_other.go", standIns(stubs, level), 0o644))
}

// standIns gives the declarations a body, for the processors on which they are never called.
func standIns(stubs []byte, level string) []byte {
	stubs = regexp.MustCompile(`(?m)^package`).ReplaceAll(stubs, []byte("//go:build !amd64\n\n$0"))
	return regexp.MustCompile(`//go:noescape\n(.*)`).ReplaceAll(stubs, []byte("$1 {\n\tpanic("+level+")\n}"))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
