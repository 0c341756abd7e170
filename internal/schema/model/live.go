package model

// Live is a subscription that keeps a page of a connection current.
type Live struct {
	// List is the connection.
	List *Field
	// Parent names the argument that holds the global ID of the list's parent. It is empty for a list of Query.
	Parent string
}

// LiveFields returns the subscriptions to live lists.
func (s *Schema) LiveFields() (fields []*Field) {
	if s.Subscription == nil {
		return nil
	}
	for _, f := range s.Subscription.Fields {
		if f.Role == Subscribe {
			fields = append(fields, f)
		}
	}
	return fields
}
