package graph

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/riffle-graphql/riffle/examples/gqlgen/graph/model"
)

const ticketColumns = "id, team, subject, upper(state), opened_at, email"

type position struct {
	OpenedAt time.Time
	Subject  string
	ID       int
}

func itemOf(t *model.Ticket) *model.TicketItem {
	text, _ := json.Marshal(position{t.OpenedAt, t.Subject, t.ID})
	return &model.TicketItem{Cursor: base64.RawURLEncoding.EncodeToString(text), Node: t}
}

func (r *Resolver) pageTickets(ctx context.Context, size int, after *string, order *model.TicketOrder, state *model.State, search *string) (*model.TicketPage, error) {
	if size < 0 || size > 100 {
		return nil, errors.New("first must be from 0 to 100")
	}
	column, way, beyond := "opened_at", "ASC", ">"
	if order != nil && order.By == model.TicketFieldSubject {
		column = "subject"
	}
	if order != nil && order.Way == model.WayDescending {
		way, beyond = "DESC", "<"
	}
	where, args := []string{"team = @team"}, pgx.NamedArgs{"team": callerOf(ctx).Team, "state": state, "search": search, "limit": size + 1}
	if state != nil {
		where = append(where, "state = lower(@state)")
	}
	if search != nil {
		where = append(where, "strpos(lower(subject), lower(@search)) > 0")
	}
	if after != nil {
		var at position
		if text, err := base64.RawURLEncoding.DecodeString(*after); err != nil || json.Unmarshal(text, &at) != nil {
			return nil, errors.New("after is not a cursor")
		}
		args["opened_at"], args["subject"], args["id"] = at.OpenedAt, at.Subject, at.ID
		where = append(where, fmt.Sprintf("(%s, id) %s (@%[1]s, @id)", column, beyond))
	}
	rows, _ := r.Pool.Query(ctx, fmt.Sprintf("SELECT %s FROM tickets WHERE %s ORDER BY %s %s, id %[4]s LIMIT @limit",
		ticketColumns, strings.Join(where, " AND "), column, way), args)
	tickets, err := pgx.CollectRows(rows, pgx.RowToAddrOfStructByPos[model.Ticket])
	if err != nil {
		return nil, err
	}
	page := &model.TicketPage{PageInfo: &model.Paging{HasNextPage: len(tickets) > size}}
	for _, t := range tickets[:min(size, len(tickets))] {
		item := itemOf(t)
		page.Edges, page.PageInfo.EndCursor = append(page.Edges, item), &item.Cursor
	}
	return page, nil
}
