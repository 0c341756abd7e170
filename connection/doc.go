// Package connection is Riffle's engine. It pages through one table, or through the merge of many, at the
// same cost at any depth. It knows nothing of GraphQL or of any database driver.
//
// # Paging
//
// Describe each table of a list as a [Part], put them together with [NewListing], and call [Listing.Pages].
// A [Page] has the rows, exact flags, an optional capped count, and a cursor for each row, sealed with [Keys].
//
// # The order
//
// A list has one total order: the sort's keys, then the type's name, then the shard label, then the row's
// key. Those last three run in the direction of the last sort key. The names of sources play no part, so a
// cursor outlives moving rows between sources.
//
// # Adding a store
//
// Implement [Source], and check it with package sourcetest. Add [Describer] to have schemas checked
// against it at start-up, and [Capable] to be sent more than the basic queries.
//
// # Who the names are for
//
// An application needs only [Value], [Op] and [Error]. The author of a source also needs [Source], the types
// in a [Read], and the optional interfaces. The rest is the engine, which package relay drives.
package connection
