package store

import (
	"os"

	"golang.org/x/sys/unix"
)

// startWriteback only saves the final sync some waiting, so its error is of no account.
func startWriteback(file *os.File, from, to int64) {
	unix.SyncFileRange(int(file.Fd()), from, to-from, unix.SYNC_FILE_RANGE_WRITE)
}
