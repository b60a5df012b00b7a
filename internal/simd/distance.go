package simd

// L2Rows sets out[i] to the squared distance from query to the ith run of len(query) values in rows.
func L2Rows(out, query, rows []float32) {
	if accelerated(out, len(query), rows) {
		l2RowsAVX2(&out[0], &query[0], &rows[0], len(query), len(out))
		return
	}
	for i := range out {
		var sums lanes
		row := rows[i*len(query):][:len(query)]
		for j, q := range query {
			d := row[j] - q
			sums.add(j, len(query), d*d)
		}
		out[i] = sums.total()
	}
}

// DotRows is L2Rows for the inner product.
func DotRows(out, query, rows []float32) {
	if accelerated(out, len(query), rows) {
		dotRowsAVX2(&out[0], &query[0], &rows[0], len(query), len(out))
		return
	}
	for i := range out {
		out[i] = dotGo(query, rows[i*len(query):][:len(query)])
	}
}

// SquareRows sets out[i] to the squared length of the ith run of dim values in rows.
func SquareRows(out []float32, dim int, rows []float32) {
	if accelerated(out, dim, rows) {
		squareRowsAVX2(&out[0], &rows[0], &rows[0], dim, len(out))
		return
	}
	for i := range out {
		row := rows[i*dim:][:dim]
		out[i] = dotGo(row, row)
	}
}

// L2 returns the squared distance between two vectors of one length.
func L2(a, b []float32) float32 {
	var out [1]float32
	L2Rows(out[:], a, b)
	return out[0]
}

// Dot returns the inner product of two vectors of one length.
func Dot(a, b []float32) float32 {
	var out [1]float32
	DotRows(out[:], a, b)
	return out[0]
}

// accelerated checks the bounds that assembly will not, and says whether to call it.
func accelerated(out []float32, dim int, rows []float32) bool {
	if len(out) == 0 || dim == 0 {
		return false
	}
	_ = rows[len(out)*dim-1]
	return uses(avx2)
}

func dotGo(a, b []float32) float32 {
	var sums lanes
	for j, x := range a {
		sums.add(j, len(a), x*b[j])
	}
	return sums.total()
}

// lanes fixes the order of a sum: four registers of eight, with the elements
// past the last full group of 32 going to the first register.
type lanes [32]float32

func (s *lanes) add(j, dim int, term float32) {
	if j >= dim&^31 {
		j &= 7
	}
	s[j&31] += float32(term) // the conversion forbids a fused multiply-add
}

func (s *lanes) total() float32 {
	for i := range 8 {
		s[i] = (s[i] + s[i+8]) + (s[i+16] + s[i+24])
	}
	return ((s[0] + s[4]) + (s[2] + s[6])) + ((s[1] + s[5]) + (s[3] + s[7]))
}
