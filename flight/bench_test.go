package flight

import (
	"encoding/base64"
	"fmt"
	"io"
	"log/slog"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"github.com/javelin/javelin/internal/access"
)

// BenchmarkGuard shows what a login, metrics and logging add to each call.
func BenchmarkGuard(b *testing.B) {
	g := startGuarded(b, Config{})
	config := Config{Logger: slog.New(slog.DiscardHandler)}
	s := newService(g.server.engine, must(access.Open(g.authFile, nil, time.Hour, config.Logger)), config)
	handler := s.guard("DoGet", func(any, grpc.ServerStream) error { return nil })
	stream := &call{ctx: metadata.NewIncomingContext(b.Context(), metadata.Pairs("authorization", "Bearer "+g.tokens["reader"]))}
	b.ReportAllocs()
	for b.Loop() {
		must(0, handler(s, stream))
	}
}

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
