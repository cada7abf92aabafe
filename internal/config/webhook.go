package config

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/scalesync/scalesync/internal/notify"
	"github.com/scalesync/scalesync/internal/policy"
)

// Webhook is one receiver of notifications.
type Webhook struct {
	// URLEnv names a variable that holds the URL, which is often a secret.
	URL    string   `json:"url"`
	URLEnv string   `json:"url_env"`
	Format string   `json:"format"`
	Events []string `json:"events"`
}

// complete leaves url_env unread, since only the daemon has that variable.
func (w *Webhook) complete(c policy.Checker) {
	if (w.URL == "") == (w.URLEnv == "") {
		c.Fault("needs exactly one of url and url_env")
	} else {
		checkWebURL(w.URL, c.At("url"))
	}
	w.Format = cmp.Or(w.Format, "json")
	c.At("format").OneOf(w.Format, "json", "slack")
	for i, event := range w.Events {
		c.At("events").Item(i).OneOf(event, notify.Events...)
	}
}

// Address returns the webhook's URL, from the environment if need be.
func (w *Webhook) Address() (string, error) {
	address := cmp.Or(w.URL, strings.TrimSpace(os.Getenv(w.URLEnv)))
	if !isWebURL(address) {
		return "", fmt.Errorf("the variable %s, which notify's url_env names, holds no http or https URL", w.URLEnv)
	}
	return address, nil
}
