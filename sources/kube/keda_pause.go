package kube

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/scalesync/scalesync/internal/policy"
)

const kedaPausePrefix = "autoscaling.keda.sh/paused"

// kedaPauses are KEDA's pause annotations, less their prefix, with what each stops.
var kedaPauses = []struct{ suffix, stops string }{
	{"", "all scaling"}, {"-replicas", "all scaling"}, {"-scale-in", "scaling in"}, {"-scale-out", "scaling out"},
}

func isKEDAPause(key string) bool { return strings.HasPrefix(key, kedaPausePrefix) }

// pausesKEDA reads an annotation as the operator does: one that is not a false
// boolean pauses, and so does any count of replicas.
func pausesKEDA(annotations map[string]string, suffix string) bool {
	value, present := annotations[kedaPausePrefix+suffix]
	paused, err := strconv.ParseBool(value)
	return present && (paused || err != nil || suffix == "-replicas")
}

// kedaPauseWarnings does not look at the Paused condition, which can outlast the
// pause (kedacore/keda#6982).
func kedaPauseWarnings(annotations map[string]string) (warnings []string) {
	for _, pause := range kedaPauses {
		if key := kedaPausePrefix + pause.suffix; pausesKEDA(annotations, pause.suffix) {
			warnings = append(warnings, fmt.Sprintf("KEDA has paused %s, as %s is %q; scalesync leaves that annotation alone", pause.stops, key, annotations[key]))
		}
	}
	return warnings
}

func declaredPauseWarnings(declared, live map[string]string) (warnings []string) {
	for _, pause := range kedaPauses {
		if pausesKEDA(declared, pause.suffix) && !pausesKEDA(live, pause.suffix) {
			warnings = append(warnings, fmt.Sprintf("%s is in Git and not in force: annotations are set only at creation, so use kubectl annotate", kedaPausePrefix+pause.suffix))
		}
	}
	return warnings
}

func pausedReplicas(declared *policy.Declaration) (count int, by string) {
	const key = kedaPausePrefix + "-replicas"
	count, err := strconv.Atoi(declared.Annotations[key])
	if err != nil {
		return 0, ""
	}
	return count, "the annotation " + key
}
