//go:build !unix

package store

import (
	"io/fs"
	"os"
)

func inodeOf(fs.FileInfo) uint64 { return 0 }

func readEntries(folder *os.File) ([]fs.DirEntry, error) { return folder.ReadDir(-1) }

// Only Unix can sync a folder.
func syncFolder(*os.File) error { return nil }
