package main

import (
	"encoding/base64"
	"fmt"
)

// screen is one use of a query of the recipes, and one row of its table there.
type screen struct {
	query, row string
	caller     caller
	variables  object
	// keys lists all of its rows in order, in plain SQL. sqliteKeys takes its place on SQLite, if it is set.
	keys, sqliteKeys string
	// skip is the place of the first page in that list. If around is set, the page has that key in its middle.
	skip, around int
	// budget is the most rows that a page may read in a million.
	budget int
}

// onePage allows a page of 20, with a few related rows and tests for each. For each of 500 accounts, aTimeline
// adds its follow, its head, and the row on which its block is tested.
const onePage, aTimeline = 400, 2500

func globalID(typeName string, key int) string {
	return base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, "%s:%d", typeName, key))
}

func notBlockedBy(c caller) string {
	return " AND author_id NOT IN (SELECT blocked_id FROM blocks WHERE blocker_id = " + c.id + ") "
}

const newestFirst = " ORDER BY created_at DESC, id DESC"

func home(c caller) screen {
	return screen{query: "Home", row: "`" + c.handle + "`", caller: c, budget: aTimeline,
		keys: "SELECT id FROM posts WHERE author_id IN (SELECT followee_id FROM follows WHERE follower_id = " + c.id + " UNION SELECT " + c.id + ")" +
			notBlockedBy(c) + newestFirst}
}

func profile(row, handle string) screen {
	return screen{query: "Profile", row: row, caller: busy, variables: object{"handle": handle}, budget: onePage,
		keys: "SELECT id FROM posts WHERE author_id = (SELECT id FROM accounts WHERE handle = '" + handle + "')" + notBlockedBy(busy) + newestFirst}
}

func hashtag(row, name string) screen {
	return screen{query: "Hashtag", row: row, caller: busy, variables: object{"name": name}, budget: onePage,
		keys: "SELECT id FROM posts WHERE id IN (SELECT post_id FROM post_tags JOIN tags ON tags.id = tag_id WHERE name = '" + name + "')" +
			notBlockedBy(busy) + newestFirst}
}

func favourites(c caller) screen {
	return screen{query: "Favourites", row: "`" + c.handle + "`", caller: c, budget: onePage,
		keys: "SELECT id FROM likes JOIN posts ON id = post_id WHERE account_id = " + c.id + notBlockedBy(c) + "ORDER BY liked_at DESC, id DESC"}
}

func notifications(c caller) screen {
	return screen{query: "Notifications", row: "`" + c.handle + "`", caller: c, budget: onePage,
		keys: "SELECT id FROM notifications WHERE account_id = " + c.id + newestFirst}
}

func chat(row string, c caller, room, around int) screen {
	s := screen{query: "Chat", row: row, caller: c, variables: object{"room": globalID("Room", room)}, around: around, budget: onePage,
		keys: fmt.Sprintf("SELECT id FROM messages JOIN members USING (room_id) WHERE room_id = %d AND account_id = %s ORDER BY id DESC", room, c.id)}
	if around != 0 {
		s.variables["linked"] = globalID("Message", around)
	}
	return s
}

func search(row, words string, budget int) screen {
	document, query := "to_tsvector('english', body)", "plainto_tsquery('english', '"+words+"')"
	return screen{query: "Search", row: row, caller: busy, variables: object{"q": words}, budget: budget,
		keys:       "SELECT id FROM posts WHERE " + document + " @@ " + query + notBlockedBy(busy) + "ORDER BY ts_rank(" + document + ", " + query + ") DESC, id DESC",
		sqliteKeys: "SELECT id FROM posts_words('" + words + "') JOIN posts ON id = posts_words.rowid WHERE true" + notBlockedBy(busy) + "ORDER BY rank, id"}
}

func reports(row string, variables object, rest string, budget int) screen {
	skip, _ := variables["skip"].(int)
	return screen{query: "Reports", row: row, caller: admin, variables: variables, skip: skip, budget: budget,
		keys: "SELECT r.id FROM reports r JOIN accounts a ON a.id = reporter_id " + rest}
}

const newestReports = " ORDER BY created_at DESC, r.id DESC"

var screens = []screen{
	home(busy), home(quiet), home(empty),
	profile("`busy`", "busy"), profile("`empty`", "empty"), profile("`loud`, for a caller who has blocked it", "loud"),
	hashtag("On 50,000 posts", "wildlife"), hashtag("Only on the oldest 1,000", "lastyear"), hashtag("On none", "unused"),
	favourites(busy), favourites(empty),
	notifications(busy), notifications(quiet), notifications(empty),
	chat("A room with 66,000 messages", busy, 1, 0), chat("Around a linked message", busy, 1, 6000),
	chat("A room that fell silent", busy, 2, 0), chat("An empty room", busy, 3, 0), chat("For a stranger", empty, 1, 0),
	search("Words that 1,100 posts have", "heron harbour", 2500), search("Words that none has", "zebra crossing", onePage),
	reports("`or: [{status: OPEN}, {reason: FRAUD}]`", object{"filter": object{"or": []object{{"status": "OPEN"}, {"reason": "FRAUD"}}}},
		"WHERE status = 'open' OR reason = 'fraud'"+newestReports, onePage),
	reports("`country: \"NZ\"`, which one in five passes", object{"filter": object{"country": "NZ"}}, "WHERE country = 'NZ'"+newestReports, 5*onePage),
	reports("Page 10, with `skip: 180`", object{"skip": 180}, newestReports, 200+onePage),
	reports("With the count and the facets", object{"counts": true}, newestReports, 3000+onePage),
	reports("In the order `REPORTER`", object{"order": "REPORTER"}, "ORDER BY handle, r.id", 50_000),
	{query: "Reports", row: "For a caller who is no admin", caller: busy, keys: "SELECT id FROM reports WHERE false", budget: onePage},
}
