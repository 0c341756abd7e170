package infer

import "testing"

func TestNouns(t *testing.T) {
	for table, want := range map[string][2]string{
		"artist": {"Artist", "artists"}, "InvoiceLine": {"InvoiceLine", "invoiceLines"}, "ORDER_ITEMS": {"OrderItem", "orderItems"},
		"people": {"Person", "people"}, "categories": {"Category", "categories"}, "addresses": {"Address", "addresses"},
		"address": {"Address", "addresses"}, "status": {"Status", "statuses"}, "order_statuses": {"OrderStatus", "orderStatuses"},
		"classes": {"Class", "classes"}, "access": {"Access", "accesses"}, "movies": {"Movie", "movies"}, "courses": {"Course", "courses"},
		"databases": {"Database", "databases"}, "analyses": {"Analysis", "analyses"}, "warehouses": {"Warehouse", "warehouses"},
		"invoices": {"Invoice", "invoices"}, "prices": {"Price", "prices"}, "sms": {"Sms", "sms"}, "metadata": {"Metadata", "metadata"},
		"media": {"Media", "media"}, "shortURLs": {"ShortUrl", "shortUrls"}, "größen": {"Grossen", "grossens"}, "campus": {"Campus", "campuses"},
		"menus": {"Menu", "menus"}, "taxes": {"Tax", "taxes"}, "archives": {"Archive", "archives"}, "responses": {"Response", "responses"},
		"areas": {"Area", "areas"}, "skus": {"Sku", "skus"}, "ads": {"Ad", "ads"}, "news": {"News", "news"},
		"quota": {"Quota", "quotas"}, "caches": {"Cache", "caches"}, "sales_2024": {"Sales2024", "sales2024"},
		"internal_ids": {"InternalId", "internalIds"}, "banned_ips": {"BannedIp", "bannedIps"}, "custom_dns": {"CustomDns", "customDns"},
		"wp_postmeta": {"WpPostmeta", "wpPostmeta"}, "area": {"Area", "areas"}, "categoria": {"Categoria", "categorias"},
		"criteria": {"Criterion", "criteria"}, "user_info": {"UserInfo", "userInfos"}, "todos": {"Todo", "todos"}, "video": {"Video", "videos"},
		"heroes": {"Hero", "heroes"}, "curves": {"Curve", "curves"}, "drives": {"Drive", "drives"}, "saves": {"Save", "saves"},
		"shelves": {"Shelf", "shelves"}, "knives": {"Knife", "knives"}, "cafe": {"Cafe", "cafes"}, "staff": {"Staff", "staff"},
		"canvas": {"Canvas", "canvases"}, "canvases": {"Canvas", "canvases"}, "specimen": {"Specimen", "specimens"},
		"premiums": {"Premium", "premiums"}, "calories": {"Calorie", "calories"}, "epochs": {"Epoch", "epochs"},
		"indexes": {"Index", "indices"}, "persons": {"Person", "people"},
	} {
		noun := split(table).singular()
		if got := [2]string{noun.pascal(), noun.plural().camel()}; got != want {
			t.Errorf("%s: got %v, want %v", table, got, want)
		}
	}
}
