package store

import (
	"io/fs"
	"os"
	"strings"
	"sync"
	"time"
)

const (
	maxKeptFiles = 256
	// keepFor bounds how long a file that another program has removed holds its
	// disk space, and how long one replaced under the same name is still read.
	keepFor = time.Second
)

// keptFiles holds descriptors between reads. Closing one that is in use is
// safe: os.File lets the read under way finish, and fails the next.
type keptFiles struct {
	mu     sync.RWMutex
	files  map[string]keptFile
	expiry *time.Timer
}

type keptFile struct {
	file *os.File
	stat fs.FileInfo
}

func (k *keptFiles) get(path string) *os.File {
	k.mu.RLock()
	defer k.mu.RUnlock()
	return k.files[path].file
}

// keep takes ownership of file.
func (k *keptFiles) keep(path string, file *os.File, stat fs.FileInfo) {
	k.mu.Lock()
	if k.files == nil {
		k.files = map[string]keptFile{}
		k.expiry = time.AfterFunc(keepFor, k.dropAll)
	}
	evicted := k.files[path].file
	if evicted == nil && len(k.files) >= maxKeptFiles {
		for victim, kept := range k.files {
			evicted = kept.file
			delete(k.files, victim)
			break
		}
	}
	k.files[path] = keptFile{file, stat}
	k.mu.Unlock()
	if evicted != nil {
		evicted.Close()
	}
}

func (k *keptFiles) drop(path string) { k.dropUnless(path, nil) }

// dropUnless closes the kept file unless it is the one that current describes.
func (k *keptFiles) dropUnless(path string, current fs.FileInfo) {
	k.mu.Lock()
	kept, ok := k.files[path]
	stale := ok && (current == nil || !os.SameFile(kept.stat, current))
	if stale {
		delete(k.files, path)
	}
	k.mu.Unlock()
	if stale {
		kept.file.Close()
	}
}

// dropWithin closes the kept files that lie in a folder, at any depth.
func (k *keptFiles) dropWithin(dir string) {
	var within []string
	k.mu.RLock()
	for path := range k.files {
		if strings.HasPrefix(path, dir) && strings.HasPrefix(path[len(dir):], "/") {
			within = append(within, path)
		}
	}
	k.mu.RUnlock()
	for _, path := range within {
		k.drop(path)
	}
}

func (k *keptFiles) dropAll() {
	k.mu.Lock()
	files := k.files
	if files != nil {
		k.files = nil
		k.expiry.Stop()
	}
	k.mu.Unlock()
	for _, kept := range files {
		kept.file.Close()
	}
}
