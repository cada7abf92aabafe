package aws

import (
	"errors"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// costs chooses between listing all of something and asking for each resource, by the
// calls that each has taken. No API tells the length of a listing, so one is tried, and
// given up once it has taken as many calls as asking would.
type costs struct {
	mu sync.Mutex
	// listingOver is a number of pages that the listing was seen to exceed, at a time.
	listingOver int
	seen        time.Time
	// extraPages is how many more calls than resources the last asking took.
	extraPages int
}

// retryListing is how long until a listing that was too long is tried again, as it may
// have become shorter.
const retryListing = time.Hour

// cheapest calls describe for each resource, or once with "" for all. describe may
// see a resource twice, and the later is then the truth.
func (c *costs) cheapest(pace *rate.Limiter, resources []string, describe func(p *pager, resource string) error) error {
	c.mu.Lock()
	asking, listingOver := len(resources)+c.extraPages, c.listingOver
	if time.Since(c.seen) > retryListing {
		listingOver = 0
	}
	c.mu.Unlock()

	// A listing takes at least one page more than it was seen to exceed.
	if len(resources) > 1 && listingOver+1 < asking {
		if err := describe(&pager{pace: pace, limit: asking - 1}, ""); !errors.Is(err, errTooManyPages) {
			return err
		}
		c.mu.Lock()
		c.listingOver, c.seen = asking-1, time.Now()
		c.mu.Unlock()
	}
	p := &pager{pace: pace}
	for _, resource := range resources {
		if err := describe(p, resource); err != nil {
			return err
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.extraPages = p.pages - len(resources)
	return nil
}
