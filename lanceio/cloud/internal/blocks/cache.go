package blocks

import (
	"container/list"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
)

const (
	checksumBytes = 4
	// A file takes whole pages of the disk.
	pageBytes = 4 << 10
)

type digest [16]byte

func hash(text string) digest {
	sum := sha256.Sum256([]byte(text))
	return digest(sum[:len(digest{})])
}

type key struct {
	object, tag digest
	block       int64
	isIndex     bool
}

func (k key) fileName() string {
	return fmt.Sprintf("%x-%x-%d-%t.block", k.object, k.tag, k.block, k.isIndex)
}

func parseFileName(name string) (k key, ok bool) {
	parts := strings.Split(strings.TrimSuffix(name, ".block"), "-")
	if len(parts) != 4 {
		return k, false
	}
	object, _ := hex.DecodeString(parts[0])
	tag, _ := hex.DecodeString(parts[1])
	copy(k.object[:], object)
	copy(k.tag[:], tag)
	k.block, _ = strconv.ParseInt(parts[2], 10, 64)
	k.isIndex = parts[3] == "true"
	return k, k.fileName() == name
}

type block struct {
	key
	bytes int64
}

// queue has the most recently used block at its front.
type queue struct {
	list.List
	bytes int64
}

// heldObject is an object that has blocks here.
type heldObject struct {
	blocks int
	// name and tag are empty until the store has told this process the tag.
	name, tag string
}

// Cache is safe for concurrent use. It touches no file but its own.
type Cache struct {
	dir      string
	capacity int64

	mu          sync.Mutex
	blocks      map[key]*list.Element
	objects     map[digest]*heldObject
	index, data queue
}

// Open takes over the blocks in a folder, which it creates if need be.
func Open(dir string, capacity int64) (*Cache, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	trial, err := os.CreateTemp(dir, "trial")
	if err != nil {
		return nil, err
	}
	trial.Close()
	os.Remove(trial.Name())
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	c := &Cache{dir: dir, capacity: capacity, blocks: map[key]*list.Element{}, objects: map[digest]*heldObject{}}
	for _, info := range files {
		if k, ok := parseFileName(info.Name()); ok {
			c.admit(k, info.Size())
		}
	}
	return c, nil
}

// Doubt makes the objects whose names start with prefix prove their tags again.
func (c *Cache) Doubt(prefix string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, o := range c.objects {
		if strings.HasPrefix(o.name, prefix) {
			o.name, o.tag = "", ""
		}
	}
}

func (c *Cache) tagOf(object digest) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if o := c.objects[object]; o != nil {
		return o.tag
	}
	return ""
}

func (c *Cache) confirm(object digest, name, tag string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if o := c.objects[object]; o != nil {
		o.name, o.tag = name, tag
	}
}

func (c *Cache) path(k key) string { return filepath.Join(c.dir, k.fileName()) }

func (c *Cache) queueOf(k key) *queue {
	if k.isIndex {
		return &c.index
	}
	return &c.data
}

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	buffers    = sync.Pool{New: func() any { return new([blockBytes + checksumBytes]byte) }}
)

func checksum(k key, data []byte) uint32 {
	return crc32.Update(crc32.Checksum([]byte(k.fileName()), castagnoli), castagnoli, data)
}

// use lends the bytes of a block to with, if they are here and whole.
func (c *Cache) use(k key, with func(data []byte)) bool {
	c.mu.Lock()
	element := c.blocks[k]
	if element != nil {
		c.queueOf(k).MoveToFront(element)
	}
	c.mu.Unlock()
	if element == nil {
		return false
	}
	file, err := os.Open(c.path(k))
	if err != nil {
		return false
	}
	defer file.Close()
	buffer := buffers.Get().(*[blockBytes + checksumBytes]byte)
	defer buffers.Put(buffer)
	n, _ := io.ReadFull(file, buffer[:])
	if n -= checksumBytes; n <= 0 || binary.LittleEndian.Uint32(buffer[n:]) != checksum(k, buffer[:n]) {
		return false
	}
	with(buffer[:n])
	return true
}

// keep writes a block, unless the disk refuses it.
func (c *Cache) keep(k key, data []byte) {
	buffer := buffers.Get().(*[blockBytes + checksumBytes]byte)
	defer buffers.Put(buffer)
	content := binary.LittleEndian.AppendUint32(append(buffer[:0], data...), checksum(k, data))
	if err := os.WriteFile(c.path(k), content, 0o600); err != nil {
		os.Remove(c.path(k))
		return
	}
	c.admit(k, int64(len(content)))
}

// admit counts a block's file, and removes the files for which there is no room now.
func (c *Cache) admit(k key, size int64) {
	var evicted []key
	c.mu.Lock()
	if element := c.blocks[k]; element != nil {
		c.unlist(element)
	}
	if c.objects[k.object] == nil {
		c.objects[k.object] = &heldObject{}
	}
	added, q := block{k, (size + pageBytes - 1) / pageBytes * pageBytes}, c.queueOf(k)
	c.blocks[k] = q.PushFront(added)
	q.bytes += added.bytes
	c.objects[k.object].blocks++
	for c.index.bytes+c.data.bytes > c.capacity {
		// Indexes have first claim to three quarters of the room.
		from := &c.index
		if c.data.bytes > c.capacity/4 {
			from = &c.data
		}
		evicted = append(evicted, c.unlist(from.Back()))
	}
	c.mu.Unlock()
	for _, k := range evicted {
		os.Remove(c.path(k))
	}
}

func (c *Cache) unlist(element *list.Element) key {
	b := element.Value.(block)
	q := c.queueOf(b.key)
	q.Remove(element)
	q.bytes -= b.bytes
	delete(c.blocks, b.key)
	if c.objects[b.object].blocks--; c.objects[b.object].blocks == 0 {
		delete(c.objects, b.object)
	}
	return b.key
}
