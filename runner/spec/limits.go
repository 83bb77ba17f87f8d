package spec

import "time"

// The limits on products of settings and on the size of an experiment. The
// limits on single settings are in their declarations.
const (
	// MaxOrderLines bounds requests × basket: the rows that one trial's ledger may get.
	MaxOrderLines = 40_000_000
	// MaxUnits bounds stock × items, and requests × basket × quantity, so that
	// every count of units fits in 32 bits.
	MaxUnits = 2_000_000_000
	// MaxBystanders bounds bystander_rate × timeout: the unrelated queries of one trial.
	MaxBystanders = 5_000_000
	// MaxReads bounds requests × reads_per_buy: the reads of one trial.
	MaxReads = 5_000_000

	// MaxStages is how many stages a sale may have, and MaxStagesLength how long they may last in all.
	MaxStages       = 50
	MaxStagesLength = 6 * time.Hour
	// MaxRequests and MaxRate hold stages to the limits of the settings whose place they take.
	MaxRequests = 20_000_000
	MaxRate     = 10_000_000

	// MaxAxes is how many settings one sweep may vary.
	MaxAxes = 2
	// MaxAxisValues is how many values a swept setting may take.
	MaxAxisValues = 50
	// MaxCases bounds strategies × points: the results of one run.
	MaxCases = 500
	// MaxTrials bounds the sum of repeats over the results of one run.
	MaxTrials = 5_000
	// MaxStoredRecords bounds the sum of requests over the results of one run,
	// each of which keeps the per-request records of one trial.
	MaxStoredRecords = 250_000_000

	// MaxFileBytes bounds an experiment in TOML or JSON.
	MaxFileBytes = 256 << 10
	// MaxPublished is how many published figures an experiment may quote.
	MaxPublished = 50
	// MaxTags is how many tags a run may have.
	MaxTags = 20
)

// The limits on text, in characters.
const (
	MaxTitleLength = 200
	MaxNotesLength = 10_000
	MaxTagLength   = 40
	MaxNameLength  = 80  // of a point
	MaxQuoteLength = 300 // of a published figure or its source
)

const (
	maxValueBytes = 100
	maxProblems   = 100
	maxDepth      = 8 // an experiment nests four deep
	// smallestNumber keeps the canonical spelling, which has no exponent, within maxValueBytes.
	smallestNumber = 1e-30
)
