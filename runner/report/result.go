package report

// Result is one strategy at one point: its trials and their summary.
type Result struct {
	Strategy string `json:"strategy"`
}
