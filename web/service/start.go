package service

import (
	"bytes"
	"context"
	"errors"
	"io"
	"path"
	"regexp"
	"strings"

	"locklab/runner/queue"
	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/runner/strategy"
	"locklab/store"
)

// Catalog gives the strategies that may be raced, as they are now.
type Catalog func() (strategy.Set, error)

// ReadDraft reads an experiment file: TOML, or JSON if its name ends so.
func ReadDraft(name string, file io.Reader) (spec.Draft, error) {
	data, err := io.ReadAll(io.LimitReader(file, spec.MaxFileBytes+1))
	switch {
	case err != nil:
		return spec.Draft{}, kindError{err, BadRequest}
	case len(bytes.TrimSpace(data)) == 0:
		// What a failed export leaves must not pass for the default experiment.
		return spec.Draft{}, spec.Problems{{Key: name, Reason: "is empty"}}
	case strings.EqualFold(path.Ext(name), ".json") || exportStart.Match(data):
		return ParseJSONDraft(data)
	}
	return spec.ParseTOML(data)
}

// exportStart matches a JSON object with the key "format", which every export has and no experiment.
var exportStart = regexp.MustCompile(`^\x{feff}?\s*\{((?s).*,)?\s*"format"\s*:\s*\d`)

// ParseJSONDraft reads an experiment in JSON, and tells an exported run from one.
func ParseJSONDraft(data []byte) (spec.Draft, error) {
	if exportStart.Match(data) {
		return spec.Draft{}, spec.Problems{{Key: "experiment", Reason: `this is an exported run. Use "Import a run" on the History page, ` +
			`or locklab import; "Run again" on its page then fills in the form`}}
	}
	return spec.ParseJSON(data)
}

// Preset is a ready-made experiment with its defaults filled in.
type Preset struct {
	ID string `json:"id"`
	spec.Experiment
}

// ResolvePresets fills in the defaults of presets.
func ResolvePresets(presets ...spec.Preset) ([]Preset, error) {
	resolved := make([]Preset, len(presets))
	for i, preset := range presets {
		experiment, err := preset.Draft.Resolve(strategy.Catalog)
		if err != nil {
			return nil, err
		}
		resolved[i] = Preset{preset.ID, experiment}
	}
	return resolved, nil
}

// Start queues an experiment for a server to run.
func (r Runs) Start(ctx context.Context, experiment spec.Experiment) (*record.Run, error) {
	run, err := r.Queue.Submit(ctx, experiment)
	if err != nil && KindOf(err) == Failed {
		// The cause may be shown, as the runner keeps passwords out of its errors.
		return nil, errorf(Unavailable, "the run could not be queued: %w", err)
	}
	return run, err
}

// RunNow queues an experiment for this process to run, and returns the run once it has ended.
func (r Runs) RunNow(ctx context.Context, experiment spec.Experiment, watch func(queue.State)) (*record.Run, error) {
	run, err := r.Queue.RunNow(ctx, experiment, watch)
	if errors.Is(err, store.ErrNotFound) {
		return nil, kindError{err, Failed} // deleted under way, which is no fault of the input
	}
	return run, err
}

// State tells where a run stands now.
func (r Runs) State(ctx context.Context, name string) (queue.State, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	id, err := r.findID(ctx, name)
	if err != nil {
		return queue.State{}, err
	}
	for state := range r.Queue.Watch(ctx, id) {
		if !state.Progress.StoreAway {
			return state, nil
		}
	}
	if ctx.Err() != nil {
		return queue.State{}, ErrStoreAway
	}
	return queue.State{}, store.NotFound(id)
}

// Cancel stops a run, and returns its state once it or ctx has ended. An ended run is left alone.
func (r Runs) Cancel(ctx context.Context, name string) (state queue.State, err error) {
	if state.ID, err = r.findID(ctx, name); err != nil {
		return state, err
	}
	if err := r.Queue.Cancel(ctx, state.ID); err != nil {
		return state, err
	}
	for latest := range r.Queue.Watch(ctx, state.ID) {
		state = latest
	}
	return state, nil
}
