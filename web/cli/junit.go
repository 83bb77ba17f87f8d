package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"locklab/runner/record"
	"locklab/runner/report/junit"
)

// withJUnit carries out a command and, if asked, reports its run, or the error that left it without one.
func (o output) withJUnit(command func() (*record.Run, error)) error {
	if o.JUnit == "" {
		_, err := command()
		return err
	}
	file, err := createReport(o.JUnit)
	if err != nil {
		return badInput(fmt.Errorf("--junit: %w", err))
	}
	defer file.Close()
	run, err := command()
	var written error
	if _, seekErr := file.Seek(0, io.SeekStart); seekErr == nil {
		_ = file.Truncate(0) // a device has nothing to take back
	}
	if run != nil {
		written = junit.Write(file, run)
	} else {
		written = junit.WriteError(file, errorText(err))
	}
	if written = errors.Join(written, file.Close()); written != nil {
		return errors.Join(err, fmt.Errorf("--junit: %w", written))
	}
	return err
}

// createReport leaves an error case in the file, which stays if locklab is killed.
func createReport(path string) (*os.File, error) {
	if path == "-" {
		return nil, errors.New("give a file's name; standard output has the run")
	}
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		return os.OpenFile(path, os.O_WRONLY, 0) // a pipe or a device, which can take only one report
	}
	if holdsOtherThanXML(path) { // as after "run --junit sale.toml"
		return nil, fmt.Errorf("%s exists and is not XML, so it was left alone: give the report another name", path)
	}
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	if err := junit.WriteError(file, "locklab was stopped before it could report."); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func holdsOtherThanXML(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 512)) // what cannot be read counts as empty
	start = bytes.TrimLeft(start, "\ufeff \t\r\n")
	return len(start) > 0 && start[0] != '<'
}
