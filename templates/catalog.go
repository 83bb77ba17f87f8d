package templates

import "locklab/runner/record"

// IncidentGallery is the incidents and the gauntlet.
type IncidentGallery struct {
	Incidents []Incident
	Gauntlet  Incident
}

// Incident is a preset that one click runs.
type Incident struct {
	ID, Title     string
	Wrong, Fix    string
	Broken, Fixed []IncidentCase
	Size          string
}

// IncidentCase is a strategy on one side of an incident, and the settings that only it has.
type IncidentCase struct {
	Listing   record.Listing
	Overrides string
}
