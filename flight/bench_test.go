package flight

import (
	"encoding/base64"
	"fmt"
	"io"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
)

// BenchmarkRoundTrip shows what the protocol adds to a statement. Client and
// server share the process.
func BenchmarkRoundTrip(b *testing.B) {
	vector := make([]float32, 32)
	for i := range vector {
		vector[i] = float32(i) / 37
	}
	const search = `{"sql": "SELECT id, price, _distance FROM vector_search('items', 'vec', ?, k => 10, nprobes => 2)", "params": [{"float32": %q}]}`
	for name, ticket := range map[string]string{
		"constant": "SELECT 1",
		"search":   fmt.Sprintf(search, base64.StdEncoding.EncodeToString(arrow.Float32Traits.CastToBytes(vector))),
	} {
		b.Run(name, func(b *testing.B) {
			f := start(b, Config{})
			b.ReportAllocs()
			for b.Loop() {
				stream := must(f.Client.Client.DoGet(b.Context(), &pb.Ticket{Ticket: []byte(ticket)}))
				var err error
				for err == nil {
					_, err = stream.Recv()
				}
				if err != io.EOF {
					b.Fatal(err)
				}
			}
		})
	}
}
