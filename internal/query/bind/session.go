package bind

// useSession notes that the rows of a source decide which rows match. If the source has a session, cursors are bound
// to the caller's settings, and a caller who cannot be given any is refused before anything is read.
func (n *narrower) useSession(source string) {
	criteria, err := n.Identity.Criteria(source)
	if err != nil {
		n.fail(err)
	}
	n.used.claims = append(n.used.claims, criteria...)
}

// useOwnSessions is useSession for the tables of the target. A link table is in the source of its rows.
func (n *narrower) useOwnSessions() {
	if n.Identity == nil {
		return
	}
	part := 0
	for _, table := range n.target.Parts() {
		if part >= len(n.parts) || !n.parts[part].Exclude {
			n.useSession(table.Source)
		}
		part++
	}
}
