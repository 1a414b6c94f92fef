package faultproxy

import (
	"encoding/json"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// PageNotFound is the 404 of a proxy that answers in the server's place.
func PageNotFound() Fault {
	return Fault{Status: http.StatusNotFound, Body: "404 page not found"}
}

// ObjectNotFound is the 404 that the server itself gives for a missing object.
func ObjectNotFound(resource, name string) Fault {
	return answer(apierrors.NewNotFound(schema.GroupResource{Resource: resource}, name))
}

// ExpiredToken is the 410 for a page of a list whose snapshot has been compacted away. See [LaterPages].
func ExpiredToken() Fault {
	return answer(apierrors.NewResourceExpired("the provided continue parameter is too old"))
}

// LaterPages matches the requests of a list after its first.
func LaterPages() Match {
	return Match{Verb: "list", Func: func(r Request) bool { return r.Query.Has("continue") }}
}

// Streams matches streaming lists.
func Streams() Match { return Match{Verb: "watch", Func: Request.Streaming} }

func answer(err *apierrors.StatusError) Fault {
	body, _ := json.Marshal(status(err)) // a Status always encodes
	return Fault{Status: int(err.Status().Code), Body: string(body)}
}
