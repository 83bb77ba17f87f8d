package web

import (
	"mime"
	"regexp"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"locklab/runner/record"
	"locklab/runner/spec"
	"locklab/templates"
	"locklab/web/service"
)

func (s *server) exportRun(c echo.Context) error {
	format, err := service.FindFormat(c.Param("format"))
	if err != nil {
		return err
	}
	run, err := s.runIn(c)
	if err != nil {
		return err
	}
	attach(c, run.Title+run.CreatedAt.UTC().Format(" 2006-01-02"), format)
	return s.runs(c).Export(c.Request().Context(), c.Response(), run, format)
}

func downloadsOf(run *record.Run) []templates.Download {
	downloads := make([]templates.Download, len(service.Formats))
	for i, format := range service.Formats {
		downloads[i] = templates.Download{Name: format.Name, About: format.About, Address: runAddress(run.ID) + "/export/" + format.ID}
		if format == service.CSV && run.Kind == spec.Explore {
			downloads[i].About = "The verdict under each hazard"
		}
	}
	return downloads
}

// attach makes the response a download, named after a title.
func attach(c echo.Context, title string, format service.Format) {
	header := c.Response().Header()
	header.Set(echo.HeaderContentType, format.MediaType)
	header.Set(echo.HeaderContentDisposition, mime.FormatMediaType("attachment", map[string]string{"filename": fileName(title) + "." + format.Extension}))
}

var wordPattern = regexp.MustCompile(`[\pL\pM\pN]+`)

// fileName keeps the letters and digits of a title, in any script. Its length
// stays within the 255 bytes of a file system, even at four bytes a letter.
func fileName(title string) string {
	const mostLetters = 60
	name := []rune(strings.Join(slices.Insert(wordPattern.FindAllString(strings.ToLower(title), -1), 0, "locklab"), "-"))
	return strings.TrimSuffix(string(name[:min(len(name), mostLetters)]), "-")
}
