package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/scalesync/scalesync/internal/app"
)

// dangersOf words what a reviewer must not miss. Long lists are cut short, so each category has
// one of its own. Shedding and deletions come first.
func dangersOf(changes []app.Change) (lists [][]string) {
	categories := []string{"sheds", "deletion"}
	textsOf, idsOf := map[string][]string{}, map[string][]string{}
	for _, change := range changes {
		eachDanger(change, func(category, text string) {
			if !slices.Contains(categories, category) {
				categories = append(categories, category)
			}
			if idsOf[text] == nil {
				textsOf[category] = append(textsOf[category], text)
			}
			idsOf[text] = append(idsOf[text], string(change.ID))
		})
	}
	for _, category := range categories {
		var lines []string
		for _, text := range textsOf[category] {
			lines = append(lines, nameSome(idsOf[text])+": "+text)
		}
		if lines != nil {
			lists = append(lists, lines)
		}
	}
	return lists
}

func eachDanger(change app.Change, danger func(category, text string)) {
	for _, effect := range change.Effects {
		verb, _, _ := strings.Cut(effect, " ")
		danger(verb, effect)
	}
	switch {
	case change.Action != app.Delete:
	case change.Held == "" && change.Message != "":
		danger("rename", "will be deleted, and "+change.Message)
	case change.Held == "":
		danger("deletion", "will be deleted")
	default:
		danger("deletion", fmt.Sprintf("will be deleted once its hold (%s) ends", change.Held))
	}
	said := map[string]bool{}
	for _, field := range append([]app.Field{{Held: change.Held, Message: change.Message}}, change.Fields...) {
		switch {
		case said[field.Message]:
		case field.Held == app.BrokenRule:
			danger("rule", holdWord(change)+", as it breaks a rule: "+field.Message)
		case field.Held != "" && change.Action == app.Create:
			danger("creation", fmt.Sprintf("creation %s (%s): %s", holdWord(change), field.Held, field.Message))
		}
		said[field.Message] = true
	}
	for _, override := range change.Overrides {
		danger("override", override.String())
	}
	if change.Uncertain != "" {
		danger("uncertain", change.Uncertain)
	}
}

func nameSome(ids []string) string {
	const named = 5
	if len(ids) <= named {
		return strings.Join(ids, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(ids[:named], ", "), len(ids)-named)
}

// calendarDangers lists the windows that may shed or will be held, and the freezes that are removed.
func calendarDangers(entries []app.AgendaEntry) (lines []string) {
	for _, e := range entries {
		switch {
		case e.Change == "removed" && e.IsFreeze():
			lines = append(lines, fmt.Sprintf("freeze %s is removed, so what it holds goes ahead", e.Name))
		case e.Change == "removed":
			continue
		case e.Direction == "down":
			lines = append(lines, fmt.Sprintf("window %s lowers bounds from %s, and may shed what runs then", e.Name, showTime(e.From)))
		}
		if held := e.SureHolds(); held > 0 && !e.InForce {
			lines = append(lines, fmt.Sprintf("window %s will not open in full at %s: %s will be held", e.Name, showTime(e.From), app.Count(held, "bound")))
		}
	}
	return lines
}
