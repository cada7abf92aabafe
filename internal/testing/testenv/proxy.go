package testenv

import (
	"context"
	"net"
	"net/url"
	"sync"
	"sync/atomic"

	"k8s.io/client-go/rest"
)

// Proxy is a TCP proxy before the API server that can imitate a network which
// drops every packet.
type Proxy struct {
	// Kubeconfig is the path of an admin kubeconfig that leads through the proxy.
	Kubeconfig string

	target   string
	listener net.Listener
	cancel   context.CancelFunc
	workers  sync.WaitGroup
	// outage is nil while traffic flows. Its channel is closed when it ends.
	outage atomic.Pointer[chan struct{}]
}

// Proxy starts a proxy. It ends with the cluster, if not closed before.
func (c *Cluster) Proxy() (*Proxy, error) {
	server, err := url.Parse(c.Config.Host)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	p := &Proxy{target: server.Host, listener: listener, cancel: cancel}
	p.workers.Go(func() { p.accept(ctx) })
	c.onStop(p.Close)

	config := rest.CopyConfig(c.Config)
	config.Host = "https://" + listener.Addr().String()
	if p.Kubeconfig, err = c.writeKubeconfig(config); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// BlackHole makes open and new connections go silent: nothing passes, and
// nothing is closed or refused.
func (p *Proxy) BlackHole() {
	p.outage.CompareAndSwap(nil, new(make(chan struct{})))
}

// Restore lets traffic pass again. What was sent in the meantime arrives late,
// as TCP would have it after a partition.
func (p *Proxy) Restore() {
	if outage := p.outage.Swap(nil); outage != nil {
		close(*outage)
	}
}

// Close ends the proxy and its connections. Further calls do nothing.
func (p *Proxy) Close() {
	p.cancel()
	_ = p.listener.Close()
	p.workers.Wait()
}

func (p *Proxy) accept(ctx context.Context) {
	for {
		client, err := p.listener.Accept()
		if err != nil {
			return
		}
		p.workers.Go(func() { p.serve(ctx, client) })
	}
}

func (p *Proxy) serve(ctx context.Context, client net.Conn) {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	context.AfterFunc(ctx, func() { _ = client.Close() })
	if !p.awaitPassage(ctx) {
		return
	}
	server, err := net.Dial("tcp", p.target)
	if err != nil {
		return
	}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	p.workers.Go(func() {
		defer hangUp()
		p.forward(ctx, server, client)
	})
	p.forward(ctx, client, server)
}

// forward copies until either side ends. An outage holds back the end too.
func (p *Proxy) forward(ctx context.Context, to, from net.Conn) {
	buf := make([]byte, 32<<10)
	for {
		n, readErr := from.Read(buf)
		if !p.awaitPassage(ctx) {
			return
		}
		if _, err := to.Write(buf[:n]); err != nil || readErr != nil {
			return
		}
	}
}

// awaitPassage waits out any outage, and reports whether to carry on.
func (p *Proxy) awaitPassage(ctx context.Context) bool {
	if outage := p.outage.Load(); outage != nil {
		select {
		case <-*outage:
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}
