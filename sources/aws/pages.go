package aws

import (
	"context"
	"errors"

	"golang.org/x/time/rate"
)

// pager fetches the pages of one or more listings, and counts them.
type pager struct {
	// pace may be nil.
	pace *rate.Limiter
	// limit is how many pages it may fetch, or zero for any number.
	limit, pages int
}

var errTooManyPages = errors.New("the listing has more pages than it is worth")

// wait returns once the next call may leave.
func (p *pager) wait(ctx context.Context) error {
	if p.limit > 0 && p.pages == p.limit {
		return errTooManyPages
	}
	p.pages++
	if p.pace == nil {
		return nil
	}
	return p.pace.Wait(ctx)
}

// eachPage takes a paginator of the SDK.
func eachPage[Page, Option any](ctx context.Context, p *pager, pages interface {
	HasMorePages() bool
	NextPage(context.Context, ...Option) (*Page, error)
}, each func(*Page),
) error {
	for pages.HasMorePages() {
		if err := p.wait(ctx); err != nil {
			return err
		}
		page, err := pages.NextPage(ctx)
		if err != nil {
			return err
		}
		each(page)
	}
	return nil
}
