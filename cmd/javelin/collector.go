package main

import "os"

// ballast is never touched, so it takes no real memory. It counts as live heap,
// which keeps a server with little cached from collecting after every few batches.
//
//lint:ignore U1000 it only has to stay reachable
var ballast []byte

func tuneCollector() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		ballast = make([]byte, 32<<20)
	}
}
