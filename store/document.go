package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/klauspost/compress/zstd"
)

var (
	compressor   = sync.OnceValues(func() (*zstd.Encoder, error) { return zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1)) })
	decompressor = sync.OnceValues(func() (*zstd.Decoder, error) { return zstd.NewReader(nil) })
)

var errDamaged = errors.New("a stored run is damaged")

// document is a T as it is stored: JSON, compressed with zstd.
type document[T any] []byte

func pack[T any](value T) (document[T], error) {
	text, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	encoder, err := compressor()
	if err != nil {
		return nil, err
	}
	return encoder.EncodeAll(text, nil), nil
}

func (d document[T]) unpack(into *T) error {
	decoder, err := decompressor()
	if err != nil {
		return err
	}
	text, err := decoder.DecodeAll(d, nil)
	if err == nil {
		err = json.Unmarshal(text, into)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errDamaged, err)
	}
	return nil
}
