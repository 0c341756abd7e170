package remote

import (
	"encoding/json"
	"slices"

	"github.com/riffle-graphql/riffle/connection"
)

// features are the optional parts of the protocol. Each has the name of the capability that it gives a source.
//
// A service declares them in its description. A request lists those that it uses, and the reply must repeat
// them. So a service that is rolled back to a version without one cannot ignore it unnoticed.
type features []connection.Capability

var allFeatures = features{connection.CanFilter, connection.CanSubstring}

// featuresAmong returns those of some capabilities that the protocol has, each once.
func featuresAmong(capabilities []connection.Capability) features {
	var found features
	for _, feature := range allFeatures {
		if slices.Contains(capabilities, feature) {
			found = append(found, feature)
		}
	}
	return found
}

func (f features) hasAll(needed features) bool {
	return !slices.ContainsFunc(needed, func(feature connection.Capability) bool { return !slices.Contains(f, feature) })
}

// UnmarshalJSON reads anything but a list of names as none. A service that knows nothing of features is free to
// have a member of that name for its own ends.
func (f *features) UnmarshalJSON(data []byte) error {
	var names []connection.Capability
	if json.Unmarshal(data, &names) == nil {
		*f = names
	}
	return nil
}

// Capabilities implements [connection.Capable]. They are the features in the service's latest description, so
// there are none before the first [Source.Ping] or [Source.Fetch], nor after a failure.
func (s *Source) Capabilities() (connection.Source, []connection.Capability) {
	service := s.service.Load()
	if service == nil {
		return s, nil
	}
	return s, featuresAmong(service.Features)
}
