package web

import (
	"net/http"

	"github.com/labstack/echo/v4"

	"locklab/templates"
)

func (s *server) agentsPage(c echo.Context) error {
	agents, err := s.Store.Agents(c.Request().Context())
	if err != nil {
		return err
	}
	page := templates.Page{Title: "Agents", Section: "/agents", CSS: []string{"css/agents.css"}}
	return s.render(c, http.StatusOK, page, templates.Agents(agents, s.Version()))
}

func (s *server) apiAgents(c echo.Context) error {
	agents, err := s.Store.Agents(c.Request().Context())
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, agents)
}
