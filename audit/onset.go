package audit

import "time"

// catchUp is how long after a gap the daemon may still be finding what changed in it.
const catchUp = 30 * time.Second

// markAfterGaps gives each drift the length of a gap in which it may have begun.
func markAfterGaps(drifts []Episode, gaps []CoverageGap) {
	for _, gap := range gaps {
		if gap.Reason != GapDaemon && gap.Reason != GapTarget || gap.Seq == 0 {
			continue
		}
		for i := range drifts {
			if drift := &drifts[i]; drift.mayBeginIn(gap) {
				drift.GapSeconds = max(drift.GapSeconds, secondsBetween(gap.Since, earliest(gap.Until, drift.Time)))
			}
		}
	}
}

func (e *Episode) mayBeginIn(gap CoverageGap) bool {
	switch {
	case e.Unseen || e.Trimmed || e.Time.Before(gap.Since) || gap.Until.Sub(gap.Since) < time.Second:
		return false
	case gap.ID != "" && !e.ID.Under(gap.ID):
		return false
	case !e.Since.IsZero():
		return e.Since.Before(gap.Until)
	}
	return e.Time.Before(gap.Until.Add(catchUp))
}
