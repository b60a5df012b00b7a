//go:build unix

package store

import (
	"io/fs"
	"os"
	"syscall"
)

func inodeOf(stat fs.FileInfo) uint64 {
	if sys, ok := stat.Sys().(*syscall.Stat_t); ok {
		return sys.Ino
	}
	return 0
}

// readEntries lists a folder through a second descriptor, because a file that
// came from an os.Root would stat every entry.
func readEntries(folder *os.File) ([]fs.DirEntry, error) {
	fd, err := syscall.Dup(int(folder.Fd()))
	if err != nil {
		return nil, err
	}
	syscall.CloseOnExec(fd)
	plain := os.NewFile(uintptr(fd), folder.Name())
	defer plain.Close()
	return plain.ReadDir(-1)
}

func syncFolder(folder *os.File) error { return folder.Sync() }
