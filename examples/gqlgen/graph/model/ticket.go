// Package model holds the application's types.
package model

import (
	"fmt"
	"strings"
	"time"
)

// Ticket is a customer's request for help.
type Ticket struct {
	ID       int
	Team     string
	Subject  string
	State    State
	OpenedAt time.Time
	Email    *string
}

// Reference is how mail quotes the ticket.
func (t *Ticket) Reference() string { return fmt.Sprintf("%s-%d", strings.ToUpper(t.Team), t.ID) }
