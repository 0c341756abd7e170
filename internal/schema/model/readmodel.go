package model

import "iter"

// ReadModels yields the connections that are pointed at a read model.
func (s *Schema) ReadModels() iter.Seq[*Field] {
	return func(yield func(*Field) bool) {
		for _, t := range s.Types {
			for _, f := range t.Fields {
				if f.Connection != nil && f.Connection.ReadModel != nil && !yield(f) {
					return
				}
			}
		}
	}
}
