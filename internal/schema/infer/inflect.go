package infer

import (
	"regexp"
	"strings"

	"github.com/gobuffalo/flect"
)

// flect goes by endings, so that "price" is as uncountable as "rice", and "meta" is the plural of "metum".
// It also doubles the acronyms that end in s: "idsids". These patterns match the words that it gets wrong.
var (
	// invariable words are the same for one and for many.
	invariable = regexp.MustCompile(`(data|media|meta)$|^(sms|dns|gps|os|sys|aws|tls|cms|https|aes|des|bss|ess|cmos|mpls|kbps|gbps|redis|postgres|kubernetes)$`)
	// uncountable words take no s, though a table's name may have one.
	uncountable = regexp.MustCompile(`(\d|information|equipment|money|staff|sheep|fish|deer)$`)

	// takesS and takesES match the singular of words whose plural only adds that ending.
	takesS = anyOf(
		`^(id|ip|pot|menu|sku|v?cpu|gpu|guru|tie|pie|lie|niche|tech|german|roman)$`,
		`(zombie|selfie|calorie|freebie|goalie|rookie|smoothie|hoodie|epoch|premium|scrum|podium|specimen|regimen|talisman)$`,
		`(o|f|fe|ve)$`,
	)
	takesES = regexp.MustCompile(`^(gas|lens|bias)$|(canvas|atlas)$`)
	// irregular holds the exceptions to the endings in takesS, which flect knows.
	irregular = anyOf(
		`(hero|zero|echo|potato|tomato|buffalo|cargo|embargo|torpedo|domino|mango)$`,
		`(knife|wife|life|shelf|self|half|calf|wolf|^elf|leaf|loaf|thief|scarf|wharf)$`,
	)
	irregularPlural = regexp.MustCompile(`(kni|wi|^li|shel|sel|hal|cal|wol|^el|lea|loa|thie|scar|whar|dwar|hoo)ves$`)

	// A word that ends in a is a singular, such as "area", unless it is one of these.
	latinPlural = regexp.MustCompile(`(criteria|phenomena|taxa|genera|corpora|curricula|bacteria|strata|errata|addenda|memoranda|spectra|symposia|consortia|maxima|minima)$`)
)

func plural(word string) string {
	switch {
	case invariable.MatchString(word) || uncountable.MatchString(word):
		return word
	case takesES.MatchString(word):
		return word + "es"
	case takesS.MatchString(word) && !irregular.MatchString(word):
		return word + "s"
	}
	if inflected := flect.Pluralize(word); inflected != word || strings.HasSuffix(word, "s") {
		return inflected
	}
	return word + "s"
}

func singular(word string) string {
	withoutS, hasS := strings.CutSuffix(word, "s")
	withoutES, hasES := strings.CutSuffix(word, "es")
	switch {
	case invariable.MatchString(word) || strings.HasSuffix(word, "ss"):
		return word
	case takesS.MatchString(word) || takesES.MatchString(word):
		return word
	case strings.HasSuffix(word, "a") && !latinPlural.MatchString(word):
		return word
	case hasES && takesES.MatchString(withoutES):
		return withoutES
	case hasS && takesS.MatchString(withoutS) && !irregularPlural.MatchString(word):
		return withoutS
	}
	return flect.Singularize(word)
}
