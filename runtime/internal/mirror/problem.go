package mirror

import (
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// problem is why a cache is not following the server.
type problem struct {
	err error
	// lasting is set if somebody has to mend it.
	lasting bool
	logged  time.Time
}

// connected records that the cache follows the server.
func (c *Cache) connected() {
	attached := c.missing.Swap(false)
	switch {
	case c.problem.Swap(nil) != nil:
		c.log.Load().Info("The cache has recovered")
	case attached:
		c.log.Load().Info("An optional kind has appeared, and is attached")
	}
	c.markSynced()
}

// report records why an attempt to list and watch ended.
func (c *Cache) report(err error) {
	res := c.spec.Resource
	next := &problem{lasting: true, logged: time.Now()}
	switch {
	case err == nil:
		return
	case apierrors.IsNotFound(err) && c.spec.Optional:
		c.problem.Store(nil)
		if !c.missing.Swap(true) {
			c.log.Load().Info("An optional kind is not installed, and reads as empty until it is")
		}
		c.replace(c.beginSnapshot(), c.Position(), true)
		c.markSynced()
		return
	case apierrors.IsNotFound(err):
		next.err = fmt.Errorf("cannot list %s: the server does not serve it in version %s: install its CRD (apply config/crd), or declare the kind optional", res, res.Version)
	default:
		next.err = fmt.Errorf("cannot list and watch %s: %w", res, err)
		next.lasting = apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) || apierrors.IsBadRequest(err)
	}

	// A problem is retried every few seconds, and logged far more seldom.
	last := c.problem.Load()
	same := last != nil && last.lasting == next.lasting && (!next.lasting || last.err.Error() == next.err.Error())
	if same && time.Since(last.logged) < time.Minute {
		next.logged = last.logged
	} else {
		c.log.Load().Error(next.err, "The cache keeps trying")
	}
	c.problem.Store(next)
}

// ready ignores passing trouble once the cache is synced: a process that turns
// unready whenever the server hiccups helps nobody.
func (c *Cache) ready() error {
	switch p := c.problem.Load(); {
	case p != nil && (p.lasting || !c.IsSynced()):
		return p.err
	case !c.IsSynced():
		return fmt.Errorf("%s: %w", c.spec.Resource, ErrNotSynced)
	default:
		return nil
	}
}
