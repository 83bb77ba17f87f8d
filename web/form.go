package web

import (
	"errors"
	"io"
	"net/http"
	"net/url"

	"github.com/labstack/echo/v4"

	"locklab/runner/spec"
)

// postedForm is a form as a browser sent it.
type postedForm struct {
	values   url.Values
	fileName string
	file     []byte // cut off just past the size of the largest experiment file
}

// readPosted says so if it cannot read the form: Echo's FormValue would give empty fields.
func readPosted(c echo.Context) (form postedForm, err error) {
	if r := c.Request(); isUpload(r) {
		form, err = readUpload(r)
	} else {
		err = r.ParseForm()
		form.values = r.PostForm
	}
	if err != nil && !errors.As(err, new(*http.MaxBytesError)) {
		err = refuse(http.StatusBadRequest, "The form arrived damaged. Go back and send it again.")
	}
	return form, err
}

func formValues(c echo.Context) (url.Values, error) {
	form, err := readPosted(c)
	return form.values, err
}

// readUpload skips the rest of a file that is too large, so that the form can come back as it was typed.
func readUpload(r *http.Request) (postedForm, error) {
	form, room := postedForm{values: url.Values{}}, int64(maxBody)
	parts, err := r.MultipartReader()
	for err == nil {
		part, partErr := parts.NextPart()
		if partErr == io.EOF { // a wrapped one means that the form was cut short
			return form, nil
		} else if partErr != nil {
			return form, partErr
		}
		var text []byte
		if part.FormName() == "file" {
			form.fileName = part.FileName()
			form.file, err = io.ReadAll(io.LimitReader(part, spec.MaxFileBytes+1))
		} else if text, err = io.ReadAll(io.LimitReader(part, room)); err == nil {
			form.values.Add(part.FormName(), string(text))
		}
		if room -= int64(len(part.FormName()) + len(text) + 1); room <= 0 {
			err = &http.MaxBytesError{Limit: maxBody}
		}
	}
	return form, err
}
