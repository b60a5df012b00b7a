package flight

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"maps"
	"strconv"
	"strings"
	"time"

	pb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/protobuf/proto"

	"github.com/javelin/javelin/internal/engine"
	"github.com/javelin/javelin/lanceio/errs"
)

// A session is only its settings, which grant nothing. They travel in a cookie,
// so every replica knows them. Most clients keep no cookies unless told to, so
// the server also remembers them for the connection.
const (
	sessionCookie   = "javelin_session"
	maxSessionBytes = 3000
	maxSessions     = 10_000
	sessionIdleTime = 24 * time.Hour
)

// connection identifies a client's connection: gRPC makes one Peer for each.
type connection *peer.Peer

// connectionOf returns nil behind a proxy, whose connections clients share.
func connectionOf(ctx context.Context, headers metadata.MD) connection {
	for _, header := range [...]string{"forwarded", "via", "x-forwarded-for", "x-forwarded-proto"} {
		if len(headers[header]) > 0 {
			return nil
		}
	}
	p, _ := peer.FromContext(ctx)
	return p
}

func (s *service) session(ctx context.Context, headers metadata.MD) (settings, error) {
	for _, line := range headers["cookie"] {
		for cookie := range strings.SplitSeq(line, ";") {
			if value, ok := strings.CutPrefix(strings.TrimSpace(cookie), sessionCookie+"="); ok {
				return s.parseSession(strings.Trim(value, `"`))
			}
		}
	}
	set, _ := s.sessions.get(ownedBy(ctx, connectionOf(ctx, headers)))
	return set, nil
}

func (s *service) parseSession(cookie string) (settings, error) {
	var set settings
	text, err := base64.RawURLEncoding.DecodeString(cookie)
	if err != nil || json.Unmarshal(text, &set) != nil {
		return nil, errs.New(errs.Invalid, "the %s cookie is damaged; connect again", sessionCookie)
	}
	return set, s.checkSettings(set)
}

func (s *service) saveSession(ctx context.Context, headers metadata.MD, set settings) error {
	text, err := json.Marshal(set)
	if err != nil {
		return err
	}
	if len(text) > maxSessionBytes {
		return errs.New(errs.Exhausted, "the session's settings would exceed %d bytes", maxSessionBytes)
	}
	if conn := connectionOf(ctx, headers); conn != nil && len(set) > 0 {
		s.sessions.put(ownedBy(ctx, conn), set, 1)
	} else {
		s.sessions.remove(ownedBy(ctx, conn))
	}
	return grpc.SetHeader(ctx, metadata.Pairs("set-cookie", sessionCookie+"="+base64.RawURLEncoding.EncodeToString(text)))
}

// editSession saves a changed copy of the caller's session.
func (s *service) editSession(ctx context.Context, edit func(settings)) error {
	headers, _ := metadata.FromIncomingContext(ctx)
	old, err := s.session(ctx, headers)
	if err != nil {
		return err
	}
	set := settings{}
	maps.Copy(set, old)
	edit(set)
	return s.saveSession(ctx, headers, set)
}

// changeSession keeps what a statement changed, and not what the call's headers added.
func (s *service) changeSession(ctx context.Context, before, after map[string]string) error {
	return s.editSession(ctx, func(set settings) {
		for name := range before {
			if _, kept := after[name]; !kept {
				delete(set, name)
			}
		}
		for name, value := range after {
			if old, had := before[name]; !had || old != value {
				set[name] = value
			}
		}
	})
}

func (s *service) setSessionOptions(ctx context.Context, request *pb.SetSessionOptionsRequest) (proto.Message, error) {
	result := &pb.SetSessionOptionsResult{Errors: map[string]*pb.SetSessionOptionsResult_Error{}}
	return result, s.editSession(ctx, func(set settings) {
		for spelling, option := range request.SessionOptions {
			name := settingName(spelling)
			value, ok := optionText(option)
			switch {
			case option.GetOptionValue() == nil:
				delete(set, name)
			case ok && name == "catalog" && strings.EqualFold(value, engine.Catalog):
			case ok && name != "catalog" && s.checkSetting(name, value) == nil:
				set[name] = value
			default:
				result.Errors[spelling] = &pb.SetSessionOptionsResult_Error{Value: pb.SetSessionOptionsResult_INVALID_VALUE}
			}
		}
	})
}

func optionText(option *pb.SessionOptionValue) (string, bool) {
	switch v := option.GetOptionValue().(type) {
	case *pb.SessionOptionValue_StringValue:
		return v.StringValue, true
	case *pb.SessionOptionValue_BoolValue:
		return strconv.FormatBool(v.BoolValue), true
	case *pb.SessionOptionValue_Int64Value:
		return strconv.FormatInt(v.Int64Value, 10), true
	case *pb.SessionOptionValue_DoubleValue:
		return strconv.FormatFloat(v.DoubleValue, 'g', -1, 64), true
	}
	return "", false
}

func (s *service) getSessionOptions(ctx context.Context, _ *pb.GetSessionOptionsRequest) (proto.Message, error) {
	set, err := s.settingsOf(ctx)
	if err != nil {
		return nil, err
	}
	all := settings{"catalog": engine.Catalog, "schema": engine.DefaultSchema}
	maps.Copy(all, set)
	result := &pb.GetSessionOptionsResult{SessionOptions: map[string]*pb.SessionOptionValue{}}
	for name, value := range all {
		result.SessionOptions[name] = &pb.SessionOptionValue{OptionValue: &pb.SessionOptionValue_StringValue{StringValue: value}}
	}
	return result, nil
}

func (s *service) closeSession(ctx context.Context, _ *pb.CloseSessionRequest) (proto.Message, error) {
	headers, _ := metadata.FromIncomingContext(ctx)
	return &pb.CloseSessionResult{Status: pb.CloseSessionResult_CLOSED}, s.saveSession(ctx, headers, settings{})
}
