// Package blocks keeps parts of remote objects in a folder of bounded size.
//
// A block is one file, named by its object, that object's tag and its position,
// and ending in a checksum. So a crash, a full disk or another program can cost
// a block, but never gives wrong bytes.
package blocks

import "context"

const blockBytes = 128 << 10

// Object is a remote file.
type Object interface {
	// Name is the same in every process, and starts with the names of its folders.
	Name() string
	// IsIndex marks an object that scans should not push out.
	IsIndex() bool
	// Get fills dst as far as the object reaches, and returns how far that is and
	// a tag, which changes when the object is replaced.
	Get(ctx context.Context, dst []byte, off int64) (n int, tag string, err error)
}

// Read fills dst as far as the object reaches. It fetches what the cache lacks with one Get.
func (c *Cache) Read(ctx context.Context, o Object, dst []byte, off int64) (n int, err error) {
	name := o.Name()
	at := key{object: hash(name), isIndex: o.IsIndex()}
	// No block matches until a Get has told this process the object's tag.
	at.tag = hash(c.tagOf(at.object))
	// place copies the overlap of dst and some bytes of the object.
	place := func(data []byte, start int64) {
		if from := max(off-start, 0); from < int64(len(data)) {
			to := int(max(start-off, 0))
			n = max(n, to+copy(dst[to:], data[from:]))
		}
	}
	first, last := off/blockBytes, (off+int64(len(dst))-1)/blockBytes
	missingFrom, missingTo := last+1, first
	for at.block = first; at.block <= last; at.block++ {
		if !c.use(at, func(data []byte) { place(data, at.block*blockBytes) }) {
			missingFrom, missingTo = min(missingFrom, at.block), at.block+1
		}
	}
	if missingFrom >= missingTo {
		return n, nil
	}
	fetched := make([]byte, (missingTo-missingFrom)*blockBytes)
	size, tag, err := o.Get(ctx, fetched, missingFrom*blockBytes)
	if err != nil {
		return 0, err
	}
	place(fetched[:size], missingFrom*blockBytes)
	if tag != "" {
		at.tag = hash(tag)
		for start := 0; start < size; start += blockBytes {
			at.block = missingFrom + int64(start/blockBytes)
			c.keep(at, fetched[start:min(start+blockBytes, size)])
		}
		c.confirm(at.object, name, tag)
	}
	return n, nil
}
