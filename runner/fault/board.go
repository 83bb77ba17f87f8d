package fault

import (
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Board is a few words of memory that a trial's instances share. A sale can be
// over in a millisecond: a message saying that half is sold would come too late.
type Board struct {
	// Purchases, counted only while a timed fault is set: those sold, and those with the ones that are about to be.
	sold, begun atomic.Int64

	struck atomic.Int64 // faults so far

	frozen, killed, lost atomic.Bool // each happens once a trial

	stalls, replies atomic.Int64 // chances so far
}

const boardSize = int(unsafe.Sizeof(Board{}))

// NewBoardFile makes the nameless file that backs a board, for instances to inherit.
func NewBoardFile() (*os.File, error) {
	file, err := os.CreateTemp("", "locklab-board-")
	if err != nil {
		return nil, fmt.Errorf("make the fault board: %w", err)
	}
	if err := errors.Join(os.Remove(file.Name()), ClearBoard(file)); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// ClearBoard readies the board for the next trial.
func ClearBoard(file *os.File) error {
	if _, err := file.WriteAt(make([]byte, boardSize), 0); err != nil {
		return fmt.Errorf("clear the fault board: %w", err)
	}
	return nil
}

// OpenBoard maps the board for the life of the process.
func OpenBoard(file *os.File) (*Board, error) {
	memory, err := unix.Mmap(int(file.Fd()), 0, boardSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, fmt.Errorf("map the fault board: %w", err)
	}
	return (*Board)(unsafe.Pointer(&memory[0])), nil
}
