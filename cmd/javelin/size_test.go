package main

import "testing"

func TestByteSize(t *testing.T) {
	for text, want := range map[string]byteSize{"256MiB": 256 << 20, "1.5 GB": 1.5e9, "4096": 4096, "2g": 2 << 30, "1Gi": 1 << 30} {
		var got byteSize
		if err := got.UnmarshalText([]byte(text)); err != nil || got != want {
			t.Errorf("%q gave %d, %v; want %d", text, got, err, want)
		}
	}
	for _, text := range []string{"", "MiB", "-1MiB", "0", "12 cows", "1e30", "NaN"} {
		if err := new(byteSize).UnmarshalText([]byte(text)); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}
