package file

// SetPageBytes lets a test make many pages of few rows.
func (w *Writer) SetPageBytes(size int) { w.pageBytes = size }
