package vector

import (
	"slices"
	"testing"
)

func TestFavourLong(t *testing.T) {
	for _, c := range []struct{ points, want []float32 }{
		{[]float32{1, -1, 1, -1}, []float32{1, -1, 1, -1}},
		{[]float32{0, 0}, []float32{0, 0}},
		{[]float32{0.1, 3, 0.2, -3}, []float32{3, 3, -3, -3}},
	} {
		if got := favourLong(c.points, 1); !slices.Equal(got, c.want) {
			t.Errorf("favourLong(%v) = %v, want %v", c.points, got, c.want)
		}
	}
}
