package main

import (
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/scalesync/scalesync/internal/testing/awssim"
)

// Nine digits always fit the API's 32-bit counts.
var (
	serviceSeed   = regexp.MustCompile(`^([\w-]+)/([\w-]+):(\d{1,9})$`)
	tableSeed     = regexp.MustCompile(`^([\w.-]+):(\d{1,9})$`)
	nodeGroupSeed = regexp.MustCompile(`^([\w-]+)/([\w-]+):(\d{1,9}):(\d{1,9})$`)
)

// count reads digits that a seed's pattern has matched.
func count(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

func addService(sim *awssim.Server, value string) error {
	parts := serviceSeed.FindStringSubmatch(value)
	if parts == nil {
		return errors.New("want cluster/name:desired")
	}
	sim.AddService(parts[1], parts[2], count(parts[3]))
	return nil
}

func addTable(sim *awssim.Server, value string) error {
	parts := tableSeed.FindStringSubmatch(value)
	if parts == nil {
		return errors.New("want name:capacity")
	}
	sim.AddTable(parts[1], count(parts[2]))
	return nil
}

func addNodeGroup(sim *awssim.Server, value string) error {
	parts := nodeGroupSeed.FindStringSubmatch(value)
	if parts == nil {
		return errors.New("want cluster/name:min:max")
	}
	least, most := count(parts[3]), count(parts[4])
	if most < max(least, 1) {
		return errors.New("want max to be at least 1, and at least min")
	}
	sim.AddNodeGroup(awssim.NodeGroup{Cluster: parts[1], Name: parts[2], MinSize: least, MaxSize: most})
	return nil
}

func addGroup(sim *awssim.Server, value string) error {
	parts := strings.Split(value, ":")
	if len(parts) != 3 || parts[0] == "" {
		return errors.New("want name:min:max")
	}
	least, minErr := strconv.ParseUint(parts[1], 10, 31)
	most, maxErr := strconv.ParseUint(parts[2], 10, 31)
	if minErr != nil || maxErr != nil || least > most {
		return errors.New("want whole numbers, with min at most max")
	}
	sim.AddGroup(awssim.Group{Name: parts[0], MinSize: int(least), MaxSize: int(most)})
	return nil
}

func addConsoleUser(sim *awssim.Server, value string) error {
	key, arn, ok := strings.Cut(value, "=")
	if !ok || key == "" {
		return errors.New("want key=ARN")
	}
	id := awssim.Identity{ARN: arn, Console: true}
	if err := id.Validate(); err != nil {
		return err
	}
	sim.AddIdentity(key, id)
	return nil
}
