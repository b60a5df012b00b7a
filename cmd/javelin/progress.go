package main

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/javelin/javelin/exec/files"
)

// progress shows how far an import is: as one changing line on a terminal, and elsewhere as a line now and then.
type progress struct {
	out      io.Writer
	terminal bool
	interval time.Duration
	total    int64

	mu          sync.Mutex
	stage       string
	bytes, rows int64
	last        time.Time
}

func newProgress(out *os.File) *progress {
	if term.IsTerminal(int(out.Fd())) {
		return &progress{out: out, terminal: true, interval: 100 * time.Millisecond}
	}
	return &progress{out: out, interval: 10 * time.Second, last: time.Now()}
}

func (p *progress) begin(stage string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stage, p.bytes = stage, 0
}

func (p *progress) addRows(n int64) { p.add(0, n) }

func (p *progress) add(bytes, rows int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.bytes, p.rows = p.bytes+bytes, p.rows+rows
	if time.Since(p.last) < p.interval {
		return
	}
	p.last = time.Now()
	line := fmt.Sprintf("%s: %d%% of %.1f MiB", p.stage, min(100, 100*p.bytes/max(p.total, 1)), float64(p.total)/(1<<20))
	if p.rows > 0 {
		line += ", " + countRows(p.rows)
	}
	if p.clear(); !p.terminal {
		line += "\n"
	}
	fmt.Fprint(p.out, line)
}

func (p *progress) clear() {
	if p.terminal {
		fmt.Fprint(p.out, "\r\x1b[K")
	}
}

func (p *progress) note(text string) {
	p.clear()
	fmt.Fprintln(p.out, "note:", text)
}

func countRows(n int64) string {
	if n == 1 {
		return "1 row"
	}
	return fmt.Sprintf("%d rows", n)
}

// meteredFile reports what is read of a file.
type meteredFile struct {
	files.File
	meter *progress
}

func (f *meteredFile) Read(dst []byte) (int, error) {
	n, err := f.File.Read(dst)
	f.meter.add(int64(n), 0)
	return n, err
}

func (f *meteredFile) ReadAt(dst []byte, off int64) (int, error) {
	n, err := f.File.ReadAt(dst, off)
	f.meter.add(int64(n), 0)
	return n, err
}
