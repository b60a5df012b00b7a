package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/javelin/javelin/internal/simd"
)

// version is set by the linker in release builds.
var version string

func buildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}

type versionCommand struct{}

func (versionCommand) Run() error {
	if err := simd.CheckEnv(); err != nil {
		return err
	}
	_, err := fmt.Printf("javelin %s (%s, %s/%s)\nlance files: 2.0, 2.1, 2.2\nsimd: %s\n",
		buildVersion(), runtime.Version(), runtime.GOOS, runtime.GOARCH, simd.Level())
	return err
}
