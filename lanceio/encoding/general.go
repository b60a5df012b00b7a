package encoding

import (
	"bytes"
	"encoding/binary"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"github.com/javelin/javelin/pb/enc21pb"
)

// scheme is a general-purpose compression.
type scheme uint8

const (
	schemeLZ4 scheme = iota + 1
	schemeZstd
)

// The formats cannot expand by more than this, so a larger claim is damage.
const (
	maxLZ4Ratio  = 255
	maxZstdRatio = 1 << 15
)

var zstdMagic = []byte{0x28, 0xb5, 0x2f, 0xfd}

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecoderMaxMemory(maxArrayBytes))
})

func schemeOf(e *enc21pb.General) (scheme, error) {
	if e.GetValues().GetGeneral() != nil {
		return 0, unsupported("general compression applied twice")
	}
	switch named := e.GetCompression().GetScheme(); named {
	case enc21pb.CompressionScheme_COMPRESSION_ALGORITHM_LZ4:
		return schemeLZ4, nil
	case enc21pb.CompressionScheme_COMPRESSION_ALGORITHM_ZSTD:
		return schemeZstd, nil
	default:
		return 0, unsupported("compression scheme %s", named)
	}
}

// inflatedSize returns the size that src claims to hold, or 0 if it does not say.
func (c scheme) inflatedSize(src []byte) uint64 {
	switch {
	case c == schemeLZ4 && len(src) >= 4:
		return uint64(binary.LittleEndian.Uint32(src))
	case c == schemeZstd && len(src) >= 8 && !isBareFrame(src):
		return binary.LittleEndian.Uint64(src)
	}
	return 0
}

// isBareFrame recognises old zstd buffers, which lack the leading size.
func isBareFrame(src []byte) bool {
	return bytes.HasPrefix(src, zstdMagic) && !(len(src) >= 12 && bytes.HasPrefix(src[8:], zstdMagic))
}

// inflate decompresses src, into dst if that has room.
func (c scheme) inflate(dst, src []byte) ([]byte, error) {
	if len(src) == 0 {
		return dst[:0], nil
	}
	size := c.inflatedSize(src)
	if c == schemeLZ4 {
		if len(src) < 4 || size > min(maxLZ4Ratio*uint64(len(src)), maxArrayBytes) {
			return dst, corrupt("an LZ4 block of %d bytes claims to hold %d", len(src), size)
		}
		dst = resize(dst, int(size))
		if size == 0 {
			return dst, nil
		}
		if n, err := lz4.UncompressBlock(src[4:], dst); err != nil || n != len(dst) {
			return dst, corrupt("an LZ4 block does not decompress")
		}
		return dst, nil
	}
	sized := !isBareFrame(src)
	if sized {
		src = src[min(8, len(src)):]
	}
	var header zstd.Header
	if header.Decode(src) != nil || header.HasFCS && (header.FrameContentSize > maxZstdRatio*uint64(len(src)) || sized && header.FrameContentSize != size) {
		return dst, corrupt("a zstd frame has a bad header")
	}
	decoder, err := zstdDecoder()
	if err != nil {
		return dst, err
	}
	// The decoder is faster with a little room to overshoot.
	const trustedSize, slack = 1 << 20, 64
	dst, err = decoder.DecodeAll(src, reserve(dst[:0], int(min(size, trustedSize))+slack))
	if err != nil || sized && uint64(len(dst)) != size {
		return dst, corrupt("a zstd frame does not decompress")
	}
	return dst, nil
}

// generalCodec compresses the first buffer of another codec.
type generalCodec struct {
	scheme scheme
	inner  codec
}

func (c generalCodec) width() int { return c.inner.width() }

func (c generalCodec) decode(s *scratch, buffers [][]byte, n int, spans []Range, out *values) (err error) {
	if s.inflated, err = c.scheme.inflate(s.inflated, buffers[0]); err != nil {
		return err
	}
	buffers[0] = s.inflated
	return c.inner.decode(s, buffers, n, spans, out)
}

// generalValueCodec compresses each variable-width value on its own.
type generalValueCodec struct{ scheme scheme }

func (c generalValueCodec) decodeValue(s *scratch, value []byte, out *values) (err error) {
	if s.inflated, err = c.scheme.inflate(s.inflated, value); err != nil {
		return err
	}
	return out.appendBytes(s.inflated)
}
