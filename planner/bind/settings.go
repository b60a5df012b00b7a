package bind

import (
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/javelin/javelin/exec/expr"
	"github.com/javelin/javelin/exec/search"
	"github.com/javelin/javelin/lanceio/errs"
	"github.com/javelin/javelin/planner/logical"
)

// Settings are those of a session's settings that bear on planning.
type Settings struct {
	Schema   string
	TimeZone *time.Location
	// Search holds the defaults of every vector search.
	Search search.Options

	given map[string]string
}

// ParseSettings reads the settings that it knows, and ignores the rest.
func ParseSettings(values map[string]string) (Settings, error) {
	s := Settings{Schema: logical.DefaultSchema, TimeZone: time.UTC, given: values}
	for name, value := range values {
		if _, err := s.Set(name, value); err != nil {
			return s, err
		}
	}
	return s, nil
}

// Set changes one setting, and reports whether the name is known.
func (s *Settings) Set(name, text string) (known bool, err error) {
	switch name {
	case "schema":
		s.Schema = text
		return true, nil
	case "timezone":
		s.TimeZone, err = expr.TimeZone(text)
		return true, err
	}
	option, ok := vectorOptions[name]
	if !ok || !option.setting {
		return false, nil
	}
	var value any
	switch option.dataType.ID() {
	case arrow.INT64:
		value, err = strconv.ParseInt(text, 10, 64)
		if err != nil || value.(int64) < 1 {
			return true, errs.New(errs.Invalid, "%s must be a whole number of at least 1, not %.50q", name, text)
		}
	case arrow.FLOAT64:
		value, err = strconv.ParseFloat(text, 64)
		if f := value.(float64); err != nil || !(f > 0 && f <= 1) {
			return true, errs.New(errs.Invalid, "%s must be above 0 and at most 1, not %.50q", name, text)
		}
	case arrow.BOOL:
		if value, err = strconv.ParseBool(strings.ToLower(text)); err != nil {
			return true, errs.New(errs.Invalid, "%s must be true or false, not %.50q", name, text)
		}
	}
	option.set(&s.Search, value)
	return true, nil
}

// get returns a setting's value, which is nil for a search option that is not set.
func (s *Settings) get(name string) (value any, known bool) {
	if text, ok := s.given[name]; ok {
		return text, true
	}
	switch name {
	case "catalog":
		return logical.CatalogName, true
	case "schema":
		return s.Schema, true
	case "timezone":
		return s.TimeZone.String(), true
	}
	return nil, vectorOptions[name].setting
}
