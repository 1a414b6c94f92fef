package kube

import (
	"bufio"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
)

var errTruncated = errors.New("it is cut short")

// maxFrame is far above any object that a server stores. It keeps a corrupt
// stream from taking all memory.
const maxFrame = 64 << 20

// Stream is an open watch.
type Stream struct {
	body   io.ReadCloser
	cancel context.CancelFunc
	reader *bufio.Reader
	frame  []byte
}

// Watch streams the changes after version.
func (c *Client) Watch(ctx context.Context, res Resource, scope Scope, version string) (*Stream, error) {
	return openStream(ctx, res, c.withBookmarks(res, scope).Param("resourceVersion", version))
}

// WatchOne streams the present state of one object, if it exists, and then its changes, with no bookmarks. Unlike
// StreamList, it works on a server that has no streaming lists.
func (c *Client) WatchOne(ctx context.Context, res Resource, key Key) (*Stream, error) {
	return openStream(ctx, res, collection(c.watches, res, ScopeOf(key)))
}

// StreamList streams every object of a consistent snapshot, then a bookmark for
// which Raw.EndsInitialEvents is true, and then the changes.
func (c *Client) StreamList(ctx context.Context, res Resource, scope Scope) (*Stream, error) {
	req := c.withBookmarks(res, scope).Param("sendInitialEvents", "true").
		Param("resourceVersionMatch", string(metav1.ResourceVersionMatchNotOlderThan))
	return openStream(ctx, res, req)
}

func (c *Client) withBookmarks(res Resource, scope Scope) *rest.Request {
	return collection(c.watches, res, scope).Param("allowWatchBookmarks", "true")
}

func openStream(ctx context.Context, res Resource, req *rest.Request) (*Stream, error) {
	// Watches end at scattered times, so that they do not all return at once.
	timeout := 5*time.Minute + rand.N(5*time.Minute)
	req.Param("watch", "true").Param("timeoutSeconds", strconv.Itoa(int(timeout.Seconds())))
	ctx, cancel := context.WithTimeout(ctx, timeout+30*time.Second)
	unanswered := time.AfterFunc(replyTimeout, cancel)
	body, err := req.Stream(ctx)
	unanswered.Stop()
	if err != nil {
		cancel()
		return nil, explain("watch", res.GroupResource(), err)
	}
	return &Stream{body: body, cancel: cancel, reader: bufio.NewReader(body)}, nil
}

// Interrupt makes a blocked Next return. Any goroutine may call it.
func (s *Stream) Interrupt() { s.cancel() }

// Close ends the watch.
func (s *Stream) Close() {
	s.cancel()
	_ = s.body.Close() // nothing was written, so nothing can be lost
}

// Next returns the next event, whose Raw is valid until the next call. An
// error event becomes an API error, and the end of the stream is io.EOF.
func (s *Stream) Next() (watch.EventType, Raw, error) {
	first, err := s.reader.Peek(1)
	for err == nil && (first[0] == '\n' || first[0] == '\r' || first[0] == ' ') {
		_, _ = s.reader.Discard(1) // it was peeked
		first, err = s.reader.Peek(1)
	}
	if err != nil {
		return "", Raw{}, err
	}
	read := s.readProto
	if first[0] == '{' {
		read = s.readJSON
	}
	kind, raw, err := read()
	if err != nil || kind != watch.Error {
		return kind, raw, err
	}
	var status metav1.Status
	if raw.proto {
		err = status.Unmarshal(raw.data)
	} else {
		err = json.Unmarshal(raw.data, &status)
	}
	if err == nil {
		err = &apierrors.StatusError{ErrStatus: status}
	}
	return "", Raw{}, err
}

func (s *Stream) readProto() (watch.EventType, Raw, error) {
	var header [4]byte
	if _, err := io.ReadFull(s.reader, header[:]); err != nil {
		return "", Raw{}, err
	}
	size := binary.BigEndian.Uint32(header[:])
	if size > maxFrame {
		return "", Raw{}, fmt.Errorf("a watch event claims %d bytes", size)
	}
	s.frame = slices.Grow(s.frame[:0], int(size))[:size]
	if _, err := io.ReadFull(s.reader, s.frame); err != nil {
		return "", Raw{}, err
	}
	return watch.EventType(protoField(s.frame, 1)), unwrap(protoField(protoField(s.frame, 2), 1)), nil
}

func (s *Stream) readJSON() (kind watch.EventType, raw Raw, err error) {
	// The server ends each event with a newline, and seldom puts one inside.
	for s.frame = s.frame[:0]; len(s.frame) <= maxFrame; {
		line, err := s.reader.ReadSlice('\n')
		s.frame = append(s.frame, line...)
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		for part := range jsonParts(s.frame) {
			switch string(part.name) {
			case "type":
				kind = watch.EventType(jsonString(part.value))
			case "object":
				raw.data = part.value
			}
			if end := skipSpace(s.frame, part.to); end < len(s.frame) && s.frame[end] == '}' {
				return kind, raw, nil
			}
		}
		if err != nil {
			return "", Raw{}, fmt.Errorf("a watch event is cut short: %w", err)
		}
	}
	return "", Raw{}, fmt.Errorf("a watch event is longer than %d bytes", maxFrame)
}

// EndsInitialEvents reports whether a bookmark closes a streamed snapshot.
func (r Raw) EndsInitialEvents() bool {
	return r.Metadata().Annotations[metav1.InitialEventsAnnotationKey] == "true"
}
