package store

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"strconv"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ctrlgen/ctrlgen/runtime/internal/kube"
)

var us = Author{Controller: "us"}

// simulation is a server, and a watch on it that lags at random.
type simulation struct {
	*testing.T
	random  *rand.Rand
	cache   *Store
	version int
	live    map[kube.Key]*corev1.Node
	backlog []func()

	ours  map[string]bool // the versions that our writes made
	floor map[kube.Key]string
	dead  map[types.UID]bool // what we have deleted
	heard map[kube.Key]*Item
}

// change stores a new version of an object, or deletes it.
func (s *simulation) change(key kube.Key, deleted bool) *corev1.Node {
	s.version++
	version := strconv.Itoa(s.version)
	if deleted {
		delete(s.live, key)
		s.backlog = append(s.backlog, func() { s.cache.Apply(Change{Key: key, Position: version}) })
		return nil
	}
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: key.Name, UID: types.UID(version), ResourceVersion: version}}
	if old := s.live[key]; old != nil {
		node.UID = old.UID
	}
	s.live[key] = node
	s.backlog = append(s.backlog, func() {
		s.cache.Apply(Change{Key: key, Item: s.cache.NewItem(kube.Wrap(node), false), Position: version})
	})
	return node
}

func (s *simulation) deliver(n int) {
	for ; n > 0 && len(s.backlog) > 0; n-- {
		next := s.backlog[0]
		s.backlog = s.backlog[1:]
		next()
	}
}

func (s *simulation) write(key kube.Key) {
	base := ""
	if old := s.live[key]; old != nil {
		base = old.ResourceVersion
	}
	claim := s.cache.Claim(key, base, us)
	node := s.change(key, false)
	s.ours[node.ResourceVersion] = true
	s.deliver(s.random.IntN(3)) // the event may overtake the reply
	s.floor[key] = s.cache.Settle(claim, kube.Wrap(node)).Version
}

// relist loses the backlog. The list, like an event, arrives later.
func (s *simulation) relist() {
	req, version := s.cache.Begin(), strconv.Itoa(s.version)
	var items []*Item
	for _, node := range maps.Clone(s.live) {
		items = append(items, s.cache.NewItem(kube.Wrap(node), false))
	}
	s.backlog = []func(){func() { s.cache.Replace(req, items, version) }}
}

func (s *simulation) onEvent(event Event) {
	if event.New == nil {
		if sameObject(s.heard[event.Old.Key], event.Old) {
			delete(s.heard, event.Old.Key)
		}
		return
	}
	if last := s.heard[event.New.Key]; (last == nil) != (event.Old == nil) || last != nil && last.Identity != event.Old.Identity {
		s.Errorf("the event for %v does not follow the one before", event.New.Identity)
	}
	s.heard[event.New.Key] = event.New
}

// TestReadersNeverGoBack checks that under any interleaving of replies, events
// and relists a reader sees its own writes, subscribers hear an unbroken story,
// and nothing is left behind.
func TestReadersNeverGoBack(t *testing.T) {
	for seed := range uint64(500) {
		everything, err := ParseScope(kube.Scope{})
		if err != nil {
			t.Fatal(err)
		}
		c := New(Form{Resource: kube.Resource{Kind: "Node", Type: reflect.TypeFor[*corev1.Node]()}}, everything)
		s := &simulation{
			T: t, random: rand.New(rand.NewPCG(seed, 0)), cache: c, version: 1, live: map[kube.Key]*corev1.Node{},
			ours: map[string]bool{}, floor: map[kube.Key]string{}, dead: map[types.UID]bool{}, heard: map[kube.Key]*Item{},
		}
		c.Subscribe(s.onEvent)
		relists := seed%2 == 0
		c.Subscribe(func(event Event) {
			if event.New == nil {
				return
			}
			ours, reacted := s.ours[event.New.Version], false
			event.UnlessEcho(us, func() {
				reacted = true
				if ours && !relists {
					t.Errorf("seed %d: version %s echoed", seed, event.New.Version)
				}
			})
			if !ours && !reacted && len(c.claims) == 0 {
				t.Errorf("seed %d: somebody else's version %s was swallowed", seed, event.New.Version)
			}
		})

		for range 100 {
			key := kube.Key{Name: fmt.Sprint(s.random.IntN(3))}
			switch op, node := s.random.IntN(12), s.live[key]; {
			case op < 3:
				s.write(key)
			case op == 3 && node != nil && sameObject(c.Table.Item(key), &Item{Identity: kube.IdentityOf(node)}):
				s.change(key, true)
				s.dead[node.UID] = true
				c.Forget(key, node.UID)
			case op < 6:
				s.change(key, node != nil && op == 5)
			case op == 6 && relists:
				s.relist()
			case op == 7:
				c.Bookmark(c.Table.Position())
			default:
				s.deliver(2)
			}
			item := c.Table.Item(key)
			if item != nil && (After(s.floor[key], item.Version) || s.dead[item.UID]) {
				t.Fatalf("seed %d: read %v after writing version %s", seed, item.Identity, s.floor[key])
			}
			if node := s.live[key]; item == nil && node != nil && s.ours[node.ResourceVersion] {
				t.Fatalf("seed %d: what was written at version %s is absent", seed, node.ResourceVersion)
			}
		}

		s.deliver(len(s.backlog))
		for key, node := range s.live {
			if c.Table.Item(key).Version != node.ResourceVersion || s.heard[key].Version != node.ResourceVersion {
				t.Fatalf("seed %d: %v has not converged", seed, key)
			}
		}
		if c.Table.Len() != len(s.live) || len(s.heard) != len(s.live) || c.Pending() != 0 || t.Failed() {
			t.Fatalf("seed %d: %d live, %d cached, %d heard of, %d pending", seed, len(s.live), c.Table.Len(), len(s.heard), c.Pending())
		}
	}
}
