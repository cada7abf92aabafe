package e2e

import "cmp"

// Site says what a world's resources are called and where they are. The zero value is that of
// the simulators and the local API server. At any other, nothing may run, so every minimum is zero.
type Site struct {
	// Prefix starts the name of each resource that is not inside another of the world's own.
	Prefix string
	// Account is its ID, and Location a Google Cloud zone or an Azure location, or "" for the usual one.
	Account, Location string
}

// Live reports whether the site is a real account.
func (s Site) Live() bool { return s.Prefix != "" }

// Named returns the name at this site of a resource such as the group "web".
func (s Site) Named(name string) string { return when(s.Live(), s.Prefix+"-") + name }

// floor returns a minimum or a size, which is zero on a real account.
func (s Site) floor(usual int) int {
	if s.Live() {
		return 0
	}
	return usual
}

func (s Site) locationOr(usual string) string { return cmp.Or(s.Location, usual) }
