package encoding

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/big"
	"strconv"
	"strings"
)

// JSONB is big-endian. A container is a header with its kind and count, an entry
// with the kind and length of each member (an object's keys before its values),
// and then the members' bytes.
const (
	jsonbScalar = 1
	jsonbObject = 2
	jsonbArray  = 4

	maxJSONDepth = 1000
)

const (
	jsonbNull = iota
	jsonbString
	jsonbNumber
	jsonbFalse
	jsonbTrue
	jsonbContainer
)

func errBadJSON() error { return corrupt("a JSON value does not parse") }

// DecodeJSON replaces the JSONB values read so far with their text.
func (l *Leaf) DecodeJSON() error {
	v := &l.values
	if v.shape != shapeVariable {
		return errTypeMismatch()
	}
	text, start := make([]byte, 0, len(v.data)), int32(0)
	for i, end := range v.offsets[1:] {
		// An empty value stands under a null.
		if end > start && l.layers[len(l.layers)-1].valid.isSet(i) {
			var err error
			if text, err = appendContainer(text, v.data[start:end], 0); err != nil {
				return err
			}
			if len(text) > maxArrayBytes {
				return errTooLarge()
			}
		}
		v.offsets[i+1], start = int32(len(text)), end
	}
	v.data = text
	return nil
}

// members walks entries and the bytes that they describe.
type members struct{ entries, data []byte }

func (m *members) next() (kind uint32, value []byte, ok bool) {
	entry := binary.BigEndian.Uint32(m.entries)
	size := int(entry & (1<<28 - 1))
	if size > len(m.data) {
		return 0, nil, false
	}
	value, m.entries, m.data = m.data[:size], m.entries[4:], m.data[size:]
	return entry >> 28 & 7, value, true
}

func appendContainer(text, stored []byte, depth int) ([]byte, error) {
	if len(stored) < 4 || depth > maxJSONDepth {
		return nil, errBadJSON()
	}
	header := binary.BigEndian.Uint32(stored)
	kind, count := header>>29, int(header&(1<<29-1))
	entries, brackets := count, "[]"
	switch kind {
	case jsonbScalar:
		entries = 1
	case jsonbObject:
		entries, brackets = 2*count, "{}"
	case jsonbArray:
	default:
		return nil, errBadJSON()
	}
	if len(stored) < 4+4*entries {
		return nil, errBadJSON()
	}
	values := members{stored[4:], stored[4+4*entries:]}
	if kind == jsonbScalar {
		return appendMember(text, &values, depth)
	}
	keys := values
	for range entries - count {
		if keyKind, _, ok := values.next(); !ok || keyKind != jsonbString {
			return nil, errBadJSON()
		}
	}
	text = append(text, brackets[0])
	for i := range count {
		if i > 0 {
			text = append(text, ',')
		}
		if kind == jsonbObject {
			_, key, _ := keys.next()
			text = append(appendQuoted(text, key), ':')
		}
		var err error
		if text, err = appendMember(text, &values, depth); err != nil {
			return nil, err
		}
	}
	return append(text, brackets[1]), nil
}

func appendMember(text []byte, m *members, depth int) ([]byte, error) {
	kind, value, ok := m.next()
	if !ok {
		return nil, errBadJSON()
	}
	switch kind {
	case jsonbNull:
		return append(text, "null"...), nil
	case jsonbString:
		return appendQuoted(text, value), nil
	case jsonbNumber:
		return appendNumber(text, value)
	case jsonbFalse:
		return append(text, "false"...), nil
	case jsonbTrue:
		return append(text, "true"...), nil
	case jsonbContainer:
		return appendContainer(text, value, depth+1)
	}
	return nil, unsupported("a JSONB value of kind %d", kind)
}

func appendQuoted(text, value []byte) []byte {
	const escaped, letters, hex = "\"\\\b\f\n\r\t", `"\bfnrt`, "0123456789abcdef"
	text = append(text, '"')
	for _, c := range value {
		if c >= ' ' && c != '"' && c != '\\' {
			text = append(text, c)
		} else if i := strings.IndexByte(escaped, c); i >= 0 {
			text = append(text, '\\', letters[i])
		} else {
			text = append(text, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
	}
	return append(text, '"')
}

func appendNumber(text, stored []byte) ([]byte, error) {
	const (
		zero, nan, infinity, minusInfinity = 0x00, 0x10, 0x20, 0x30
		signed, unsigned, float, decimal   = 0x40, 0x50, 0x60, 0x70
	)
	if len(stored) == 0 {
		return nil, errBadJSON()
	}
	tag, body := stored[0], stored[1:]
	var bits uint64
	for _, b := range body {
		bits = bits<<8 | uint64(b)
	}
	switch isWord := isWordBits(8 * uint64(len(body))); {
	case tag == zero:
		return append(text, '0'), nil
	case tag == nan, tag == infinity, tag == minusInfinity:
		return append(text, "null"...), nil
	case tag == signed && isWord:
		unused := 64 - 8*len(body)
		return strconv.AppendInt(text, int64(bits<<unused)>>unused, 10), nil
	case tag == unsigned && isWord:
		return strconv.AppendUint(text, bits, 10), nil
	case tag == float && len(body) == 8:
		return appendFloat(text, math.Float64frombits(bits)), nil
	case tag == decimal && len(body) > 8 && len(body) <= 34 && len(body)%8 != 0:
		return appendDecimal(text, body[:len(body)&^7], int(body[len(body)-1])), nil
	}
	return nil, errBadJSON()
}

// appendFloat writes the shortest digits, laid out as Lance does: 100.0, 0.00001, 1e-6, 1e+16.
func appendFloat(text []byte, f float64) []byte {
	start := len(text)
	switch size := math.Abs(f); {
	case math.IsNaN(f) || math.IsInf(f, 0):
		return append(text, "null"...)
	case size == 0 || size >= 1e-5 && size < 1e16:
		if text = strconv.AppendFloat(text, f, 'f', -1, 64); bytes.IndexByte(text[start:], '.') < 0 {
			text = append(text, ".0"...)
		}
		return text
	}
	text = strconv.AppendFloat(text, f, 'e', -1, 64)
	if n := len(text); text[n-3] == '-' && text[n-2] == '0' {
		text = append(text[:n-2], text[n-1])
	}
	return text
}

// appendDecimal writes a two's complement number with scale digits after the point.
func appendDecimal(text, unscaled []byte, scale int) []byte {
	n := new(big.Int).SetBytes(unscaled)
	if unscaled[0] >= 0x80 {
		n.Sub(new(big.Int).Lsh(big.NewInt(1), uint(8*len(unscaled))), n)
		text = append(text, '-')
	}
	digits := n.String()
	if scale == 0 {
		return append(text, digits...)
	}
	digits = strings.Repeat("0", max(0, scale+1-len(digits))) + digits
	point := len(digits) - scale
	return append(text, digits[:point]+"."+digits[point:]...)
}
