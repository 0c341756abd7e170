// Package schema describes the benchmark's tables to ent.
package schema

import (
	"entgo.io/contrib/entgql"
	"entgo.io/ent"
	"entgo.io/ent/schema"
	"entgo.io/ent/schema/edge"
	"entgo.io/ent/schema/field"
)

// Order is a row of orders.
type Order struct{ ent.Schema }

// Fields implements ent.Interface.
func (Order) Fields() []ent.Field {
	return []ent.Field{
		field.Int("customer_id"),
		field.String("status"),
		field.Int("total_cents"),
		field.String("currency"),
		field.Time("created_at").Annotations(entgql.OrderField("CREATED_AT")),
		field.Time("shipped_at").Optional().Nillable().Annotations(entgql.OrderField("SHIPPED_AT")),
	}
}

// Edges implements ent.Interface.
func (Order) Edges() []ent.Edge {
	return []ent.Edge{edge.From("customer", Customer.Type).Ref("orders").Field("customer_id").Unique().Required()}
}

// Annotations implements ent.Interface.
func (Order) Annotations() []schema.Annotation {
	return []schema.Annotation{entgql.QueryField(), entgql.RelayConnection()}
}

// Customer is a row of customers.
type Customer struct{ ent.Schema }

// Fields implements ent.Interface.
func (Customer) Fields() []ent.Field {
	return []ent.Field{field.String("name"), field.String("country")}
}

// Edges implements ent.Interface.
func (Customer) Edges() []ent.Edge {
	return []ent.Edge{edge.To("orders", Order.Type).Annotations(entgql.RelayConnection())}
}

// Annotations implements ent.Interface.
func (Customer) Annotations() []schema.Annotation {
	return []schema.Annotation{entgql.QueryField(), entgql.RelayConnection()}
}
