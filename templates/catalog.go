package templates

import (
	"locklab/runner/record"
	"locklab/runner/spec"
)

// IncidentGallery is the incidents and the gauntlet.
type IncidentGallery struct {
	Incidents []Incident
	Gauntlet  Incident
}

// Incident is a preset that one click runs.
type Incident struct {
	ID, Title string
	spec.Story
	Broken, Fixed []IncidentCase
	Size          string
}

// IncidentCase is a strategy on one side of an incident, and the settings that only it has.
type IncidentCase struct {
	Listing   record.Listing
	Overrides string
}
