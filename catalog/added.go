package catalog

const connectionSDL = `
"A page of %[1]s rows."
type %[2]s {
  "The rows of the page, each with its cursor."
  edges: [%[3]s!]!
  "The rows of the page."
  nodes: [%[1]s!]!
  "Where the page stands in the list."
  pageInfo: %[4]s!
  "The length of the whole filtered list, whatever the cursors, up to a cap."
  totalCount: Int!
  "Whether the list may be longer than totalCount."
  totalCountCapped: Boolean!
  "The page size that was used."
  pageSize: Int!
  "The sources that a partial page goes without."
  missingSources: [String!]!
}
"One %[1]s, and its place in a list."
type %[3]s {
  "The place, for after or before."
  cursor: String!
  "The row."
  node: %[1]s!
}
"Where a page stands in its list."
type %[4]s {
  "Whether rows follow the page."
  hasNextPage: Boolean!
  "Whether rows come before the page."
  hasPreviousPage: Boolean!
  "The cursor of the page's first row. Give it as before, with last, for the previous page."
  startCursor: String
  "The cursor of the page's last row. Give it as after, with first, for the next page."
  endCursor: String
}`

const orderSDL = `
"An order of a list."
input %[1]sInput {
  "What to sort by."
  field: %[1]s!
  "Which way to sort. The list's order argument says what the default is."
  direction: SortDirection
}
"Which way an order runs."
enum SortDirection {
  "The order as it is declared."
  ASC
  "Its exact reverse, nulls included."
  DESC
}`

const nodeSDL = `
"A row that can be fetched again by its ID."
interface Node {
  "An ID that is unique across all types."
  id: ID!
}
type Query {
  "Fetches a row by its ID."
  node("The row's global ID." id: ID!): Node
  "Fetches rows by their IDs, with null for each that is not found."
  nodes("The rows' global IDs." ids: [ID!]!): [Node]!
}`

var scalarDescriptions = map[string]string{
	"BigInt":   "A whole number of any size. It is sent as a string, and may be given as a string or a number.",
	"Decimal":  "An exact decimal number. It is sent as a string, and may be given as a string or a number.",
	"DateTime": "An instant in RFC 3339, such as 2024-05-01T10:00:00.123456Z. It is sent in UTC, at full precision.",
	"Date":     "A calendar date, such as 2024-05-01.",
	"UUID":     "A UUID, such as 0b1c5e4e-8f2a-4c39-9d57-3a6e1f0c2b7d.",
	"JSON":     "Any JSON value.",
}
