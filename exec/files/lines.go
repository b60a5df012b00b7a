package files

import (
	"bufio"
	"bytes"
	"io"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/javelin/javelin/lanceio/errs"
)

// maxRecordBytes bounds one row of a text file.
const maxRecordBytes = 64 << 20

var byteOrderMark = []byte("\ufeff")

// textFile is a file's content as UTF-8.
type textFile struct {
	*bufio.Reader
	// at is the line that was read last.
	at      place
	line    []byte
	closers []io.Closer
}

// headBytes is how much of a file can be looked at before it is read.
const headBytes = 256 << 10

func openText(source Source, given encoding.Encoding) (*textFile, error) {
	f, err := source.Open()
	if err != nil {
		return nil, err
	}
	t := &textFile{Reader: bufio.NewReaderSize(f, headBytes), at: place{file: source.Name}, closers: []io.Closer{f}}
	if err := t.decompress(); err != nil {
		t.close()
		return nil, t.blame(err)
	}
	head, _ := t.Peek(4)
	if found := encodingOf(head, given); found != nil && found != unicode.UTF8 {
		t.Reader = bufio.NewReaderSize(found.NewDecoder().Reader(t.Reader), headBytes)
	}
	if head, _ = t.Peek(len(byteOrderMark)); bytes.Equal(head, byteOrderMark) {
		_, _ = t.Discard(len(head))
	}
	return t, nil
}

func (t *textFile) decompress() (err error) {
	var plain io.ReadCloser
	switch head, _ := t.Peek(4); {
	case bytes.HasPrefix(head, []byte{0x1f, 0x8b}):
		plain, err = gzip.NewReader(t.Reader)
	case bytes.Equal(head, []byte{0x28, 0xb5, 0x2f, 0xfd}):
		var decoder *zstd.Decoder
		if decoder, err = zstd.NewReader(t.Reader, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20)); err == nil {
			plain = decoder.IOReadCloser()
		}
	default:
		return nil
	}
	if err == nil {
		t.Reader, t.closers = bufio.NewReaderSize(plain, headBytes), append(t.closers, plain)
	}
	return err
}

// encodingOf goes by a byte-order mark, then by what was given, then by the zeros of UTF-16.
func encodingOf(head []byte, given encoding.Encoding) encoding.Encoding {
	little, big := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	switch {
	case bytes.HasPrefix(head, byteOrderMark):
		return nil
	case bytes.Equal(head, []byte{0xff, 0xfe, 0, 0}):
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case bytes.Equal(head, []byte{0, 0, 0xfe, 0xff}):
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	case bytes.HasPrefix(head, []byte{0xff, 0xfe}):
		return little
	case bytes.HasPrefix(head, []byte{0xfe, 0xff}):
		return big
	case given != nil || len(head) < 4:
		return given
	case head[1] == 0 && head[3] == 0:
		return little
	case head[0] == 0 && head[2] == 0:
		return big
	}
	return nil
}

func (t *textFile) close() {
	for _, c := range t.closers {
		c.Close()
	}
}

func (t *textFile) blame(err error) error {
	return errs.New(errs.Invalid, "%s cannot be read: %w", t.at.file, err)
}

// buffered returns the bytes that come next, or io.EOF.
func (t *textFile) buffered() ([]byte, error) {
	if _, err := t.Peek(1); err == io.EOF {
		return nil, err
	} else if err != nil {
		return nil, t.blame(err)
	}
	return t.Peek(t.Buffered())
}

// readLine returns the next line with its end, which is LF, CRLF or CR.
func (t *textFile) readLine() (string, error) {
	t.line = t.line[:0]
	for ended := false; !ended; {
		data, err := t.buffered()
		if err == io.EOF && len(t.line) > 0 {
			break
		}
		if err != nil {
			return "", err
		}
		data = data[:min(len(data), 4096)] // so that a file of CRs is not searched to its end for an LF
		for _, end := range []byte{'\n', '\r'} {
			if i := bytes.IndexByte(data, end); i >= 0 {
				data, ended = data[:i+1], true
			}
		}
		if t.line = append(t.line, data...); len(t.line) > maxRecordBytes {
			return "", errTooLong(place{t.at.file, t.at.line + 1})
		}
		_, _ = t.Discard(len(data))
	}
	if next, _ := t.Peek(1); t.line[len(t.line)-1] == '\r' && bytes.Equal(next, []byte{'\n'}) {
		t.line = append(t.line, '\n')
		_, _ = t.Discard(1)
	}
	if t.at.line++; !utf8.Valid(t.line) {
		return "", errNotUTF8(t.at)
	}
	return string(t.line), nil
}

func errNotUTF8(at place) error {
	return at.errorf("the text is not UTF-8; name its encoding with the option encoding, such as windows-1252")
}

func errTooLong(at place) error {
	return errs.New(errs.Exhausted, "%s, line %d: a row takes more than %d MiB; look for a quote or bracket that is never closed, or use Parquet",
		at.file, at.line, maxRecordBytes>>20)
}
