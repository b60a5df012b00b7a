package main

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
)

// byteSize is a flag written like 256MiB or 1.5GB.
type byteSize int64

var sizeUnits = map[string]float64{
	"": 1, "b": 1,
	"kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12,
	"k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40,
	"ki": 1 << 10, "mi": 1 << 20, "gi": 1 << 30, "ti": 1 << 40,
	"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
}

func (s *byteSize) UnmarshalText(text []byte) error {
	digits := strings.TrimRightFunc(string(text), unicode.IsLetter)
	number, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	size := number * sizeUnits[strings.ToLower(string(text[len(digits):]))]
	if err != nil || !(size >= 1 && size < math.MaxInt64) {
		return fmt.Errorf("%q is not a size; write it like 256MiB or 2GB", text)
	}
	*s = byteSize(size)
	return nil
}
