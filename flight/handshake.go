package flight

import (
	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/grpc/metadata"
)

// Handshake accepts any login. It answers with a token because clients that
// were given a user name refuse to go on without one. It reads no message,
// since some clients send none and keep the stream open.
func (s *service) Handshake(stream pb.FlightService_HandshakeServer) error {
	return stream.SendHeader(metadata.Pairs("authorization", "Bearer anonymous"))
}
