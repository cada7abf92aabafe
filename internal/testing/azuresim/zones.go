package azuresim

import (
	"slices"
	"strings"
)

func isWindowsZone(name string) bool {
	if place, ok := strings.CutSuffix(name, " Standard Time"); ok {
		return slices.Contains(standardZones, place)
	}
	return slices.Contains(otherZones, name)
}

// standardZones are the Windows time zones that end in " Standard Time", without it.
var standardZones = []string{
	"AUS Central", "AUS Eastern", "Afghanistan", "Alaskan", "Aleutian", "Altai", "Arab", "Arabian", "Arabic",
	"Argentina", "Astrakhan", "Atlantic", "Aus Central W.", "Azerbaijan", "Azores", "Bahia", "Bangladesh", "Belarus",
	"Bougainville", "Canada Central", "Cape Verde", "Caucasus", "Cen. Australia", "Central", "Central America",
	"Central Asia", "Central Brazilian", "Central Europe", "Central European", "Central Pacific", "Chatham Islands",
	"China", "Cuba", "Dateline", "E. Africa", "E. Australia", "E. Europe", "E. South America", "Easter Island",
	"Eastern", "Egypt", "Ekaterinburg", "FLE", "Fiji", "GMT", "GTB", "Georgian", "Greenland", "Greenwich", "Haiti",
	"Hawaiian", "India", "Iran", "Israel", "Jordan", "Kaliningrad", "Kamchatka", "Korea", "Libya", "Line Islands",
	"Lord Howe", "Magadan", "Magallanes", "Marquesas", "Mauritius", "Mid-Atlantic", "Middle East", "Montevideo",
	"Morocco", "Mountain", "Myanmar", "N. Central Asia", "Namibia", "Nepal", "New Zealand", "Newfoundland", "Norfolk",
	"North Asia", "North Asia East", "North Korea", "Omsk", "Pacific", "Pacific SA", "Pakistan", "Paraguay",
	"Qyzylorda", "Romance", "Russian", "SA Eastern", "SA Pacific", "SA Western", "SE Asia", "Saint Pierre", "Sakhalin",
	"Samoa", "Sao Tome", "Saratov", "Singapore", "South Africa", "South Sudan", "Sri Lanka", "Sudan", "Syria",
	"Taipei", "Tasmania", "Tocantins", "Tokyo", "Tomsk", "Tonga", "Transbaikal", "Turkey", "Turks And Caicos",
	"US Eastern", "US Mountain", "Ulaanbaatar", "Venezuela", "Vladivostok", "Volgograd", "W. Australia",
	"W. Central Africa", "W. Europe", "W. Mongolia", "West Asia", "West Bank", "West Pacific", "Yakutsk", "Yukon",
}

var otherZones = []string{
	"UTC", "UTC-02", "UTC-08", "UTC-09", "UTC-11", "UTC+12", "UTC+13", "Russia Time Zone 3", "Russia Time Zone 10",
	"Russia Time Zone 11", "Central Standard Time (Mexico)", "Eastern Standard Time (Mexico)",
	"Mountain Standard Time (Mexico)", "Pacific Standard Time (Mexico)",
}
