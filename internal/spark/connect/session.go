// Package connect speaks the four calls of Spark Connect that a query needs.
//
// Spark's own Go client sends every statement as a command, holds a whole
// result in memory, and keeps its generated messages internal.
package connect

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"math"
	"time"

	"github.com/google/uuid"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

const service = "/spark.connect.SparkConnectService/"

// releasePatience is how long Close waits for the server.
const releasePatience = 5 * time.Second

// Session is a new session on a server. It is not safe for concurrent use.
type Session struct {
	address Address
	conn    *grpc.ClientConn
	// header is the fields that begin every request.
	header message
	// executed says that the server may have work to stop.
	executed bool
}

// Open returns a session, which must be closed. Its first call connects.
func Open(address Address) (*Session, error) {
	security := insecure.NewCredentials()
	if address.tls {
		security = credentials.NewTLS(&tls.Config{})
	}
	conn, err := grpc.NewClient("passthrough:///"+address.hostPort, grpc.WithTransportCredentials(security),
		// One tool result can be far larger than gRPC's default of 4 MiB.
		grpc.WithDefaultCallOptions(grpc.ForceCodec(codec{}), grpc.MaxCallRecvMsgSize(math.MaxInt32)))
	header := message{}.text(1, uuid.NewString()).with(2, message{}.text(1, address.user))
	return &Session{address: address, conn: conn, header: header}, err
}

// Close ends the session on the server, which cancels its jobs.
func (s *Session) Close() {
	patience := releasePatience
	if !s.executed {
		patience = time.Second
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	_, _ = s.call(ctx, "ReleaseSession", s.header) // the server also drops idle sessions by itself
	_ = s.conn.Close()
}

func (s *Session) outgoing(ctx context.Context) context.Context {
	return metadata.NewOutgoingContext(ctx, metadata.New(s.address.headers))
}

func (s *Session) call(ctx context.Context, method string, request message) (reply message, err error) {
	err = s.conn.Invoke(s.outgoing(ctx), service+method, request, &reply)
	return reply, s.failure(ctx, err)
}

// Set changes settings of this session alone.
func (s *Session) Set(ctx context.Context, settings map[string]string) error {
	_, err := s.call(ctx, "Config", s.header.with(3, message{}.with(1, message{}.pairs(1, settings))).text(4, s.address.agent))
	return err
}

// ExplainModes are the words that may follow EXPLAIN, by their numbers less one.
var ExplainModes = []string{"", "extended", "codegen", "cost", "formatted"}

// Explain returns the plan of r, without running it. mode is an index of ExplainModes.
func (s *Session) Explain(ctx context.Context, r Relation, mode int) (string, error) {
	reply, err := s.call(ctx, "AnalyzePlan", s.header.text(3, s.address.agent).with(5, message{}.with(1, r.plan()).number(2, uint64(mode+1))))
	if err != nil {
		return "", err
	}
	plans, err := reply.all(3, 1)
	if len(plans) != 1 {
		return "", errors.Join(err, errMalformed)
	}
	return string(plans[0]), nil
}

// Stream is a running relation.
type Stream struct {
	// Metadata holds each column's metadata as JSON, from the first batch on.
	Metadata []string

	ctx     context.Context
	session *Session
	stream  grpc.ClientStream
}

// Execute starts r, which runs until ctx ends.
func (s *Session) Execute(ctx context.Context, r Relation) (*Stream, error) {
	stream, err := s.conn.NewStream(s.outgoing(ctx), &grpc.StreamDesc{ServerStreams: true}, service+"ExecutePlan")
	if err != nil {
		return nil, s.failure(ctx, err)
	}
	s.executed = true
	// After io.EOF, the first read gives the cause.
	if err := stream.SendMsg(s.header.with(3, r.plan()).text(4, s.address.agent)); err != nil && err != io.EOF {
		return nil, s.failure(ctx, err)
	}
	return &Stream{ctx: ctx, session: s, stream: stream}, stream.CloseSend()
}

// Next returns the next rows as an Arrow IPC stream, or io.EOF after the last.
func (s *Stream) Next() ([]byte, error) {
	for {
		var reply message
		if err := s.stream.RecvMsg(&reply); err != nil {
			return nil, s.session.failure(s.ctx, err)
		}
		fields, err := reply.all(7, 21, 1) // schema.struct.fields
		if err != nil {
			return nil, err
		}
		if len(fields) > 0 {
			s.Metadata = make([]string, len(fields))
		}
		for i, field := range fields {
			if found, _ := field.all(4); len(found) > 0 {
				s.Metadata[i] = string(found[0])
			}
		}
		if batches, err := reply.all(2, 2); err != nil { // arrow_batch.data
			return nil, err
		} else if len(batches) > 0 {
			return batches[0], nil
		}
	}
}

// Error is a failed call. It holds none of the address's secrets.
type Error struct {
	Code    codes.Code
	Message string
	// Condition and SQLState are Spark's names for the error, and Classes lists
	// the exception's class and those above it. Any may be empty.
	Condition, SQLState, Classes string
}

func (e *Error) Error() string { return e.Message }

func (s *Session) failure(ctx context.Context, err error) error {
	if err == nil || err == io.EOF {
		return err
	} else if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	st := status.Convert(err)
	e := &Error{Code: st.Code(), Message: s.address.scrub(st.Message())}
	for _, detail := range st.Details() {
		if info, ok := detail.(*errdetails.ErrorInfo); ok {
			e.Condition, e.SQLState, e.Classes = info.Metadata["errorClass"], info.Metadata["sqlState"], info.Metadata["classes"]
		}
	}
	return e
}
