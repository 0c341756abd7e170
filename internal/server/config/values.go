package config

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// value turns the text of a flag or key into a field of a Config.
// Its errors never repeat the text, which may be a secret in the wrong place.
type value struct {
	set    func(text string) error
	toggle bool // the flag needs no value
	list   bool // each set adds an item
	plural bool // the key is the plural of the flag
	path   bool // in the file, it is relative to the file
}

func pluralOf(flag string) string {
	if stem, ok := strings.CutSuffix(flag, "y"); ok {
		return stem + "ies"
	}
	return flag + "s"
}

func one[T any](field *T, parse func(string) (T, error)) value {
	return value{set: func(s string) (err error) {
		*field, err = parse(strings.TrimSpace(s))
		return err
	}}
}

// many is a list of items that hold no comma, so that one variable can give several.
func many[T any](field *[]T, parse func(string) (T, error)) value {
	return value{list: true, plural: true, set: func(s string) error {
		for _, part := range commaSeparated(s) {
			item, err := parse(part)
			if err != nil {
				return err
			}
			*field = append(*field, item)
		}
		return nil
	}}
}

func commaSeparated(s string) []string {
	var parts []string
	for part := range strings.SplitSeq(s, ",") {
		part = strings.TrimSpace(part)
		if part != "" {
			parts = append(parts, part)
		}
	}
	return parts
}

func paths(field *[]string) value {
	return value{list: true, path: true, set: func(s string) error {
		if s == "" {
			return errors.New("needs a path")
		}
		*field = append(*field, s)
		return nil
	}}
}

func toggle(field *bool) value {
	v := one(field, func(s string) (bool, error) {
		switch strings.ToLower(s) {
		case "true", "yes", "on", "1":
			return true, nil
		case "false", "no", "off", "0":
			return false, nil
		}
		return false, errors.New("must be true or false")
	})
	v.toggle = true
	return v
}

func choice(field *string, options ...string) value {
	return one(field, func(s string) (string, error) {
		s = strings.ToLower(s)
		if !slices.Contains(options, s) {
			return "", fmt.Errorf("must be one of: %s", strings.Join(options, ", "))
		}
		return s, nil
	})
}

func count(field *int) value {
	return one(field, func(s string) (int, error) {
		n, err := strconv.ParseInt(strings.ReplaceAll(s, "_", ""), 10, 32)
		if err != nil || n < 1 {
			return 0, fmt.Errorf("must be a whole number from 1 to %d, such as 5000", math.MaxInt32)
		}
		return int(n), nil
	})
}

func size(field *int) value {
	return one(field, func(s string) (int, error) {
		n, err := humanize.ParseBytes(s)
		// The library drops commas, which would read 1,5MB as 15MB.
		if err != nil || n < 1 || n > math.MaxInt32 || strings.Contains(s, ",") {
			return 0, errors.New("must be a size above 0 and under 2GiB, such as 65536, 500kB or 4MiB")
		}
		return int(n), nil
	})
}

func duration(field *time.Duration) value { return one(field, parseDuration) }

func timeout(field *time.Duration) value {
	return one(field, func(s string) (time.Duration, error) {
		d, err := parseDuration(s)
		if err == nil && d == 0 {
			err = errors.New("must be above 0, such as 2s")
		}
		return d, err
	})
}

func parseDuration(s string) (time.Duration, error) {
	d, err := time.ParseDuration(strings.ReplaceAll(s, " ", ""))
	if err != nil || d < 0 {
		return 0, errors.New("must be a time with a unit of ms, s, m or h, such as 500ms or 24h")
	}
	return d, nil
}

func address(field *string) value {
	return one(field, func(s string) (string, error) {
		_, port, _ := net.SplitHostPort(s)
		if _, err := strconv.ParseUint(port, 10, 16); err != nil {
			return "", errors.New("must be HOST:PORT, such as 127.0.0.1:8080, or :8080 for every interface")
		}
		return s, nil
	})
}

func text(s string) (string, error) { return s, nil }

func perSecond(s string) (float64, error) {
	n, err := strconv.ParseFloat(s, 64)
	if err != nil || n < 0 || math.IsNaN(n) || math.IsInf(n, 0) {
		return 0, errors.New("must be a number of requests a second, such as 20 or 0.5")
	}
	return n, nil
}

func level(s string) (l slog.Level, err error) {
	if l.UnmarshalText([]byte(s)) != nil {
		return 0, errors.New("must be one of: debug, info, warn, error")
	}
	return l, nil
}

func webURL(s string) (string, error) {
	if u, err := url.Parse(s); err != nil || u.Host == "" || (u.Scheme != "https" && u.Scheme != "http") {
		return "", errors.New("must be an https:// or http:// URL")
	}
	return s, nil
}

// origin spells an origin as browsers send it, which is without the slash of an address bar.
func origin(s string) (string, error) {
	s = strings.TrimSuffix(s, "/")
	scheme, host, _ := strings.Cut(s, "://")
	if s != "*" && (scheme == "" || host == "" || strings.ContainsAny(host, "/?#@ ") || strings.Count(s, "*") > 1) {
		return "", errors.New("must be a scheme and a host with no path, such as https://app.example.com or https://*.example.com")
	}
	return s, nil
}

func hostName(s string) (string, error) {
	if strings.ContainsAny(s, "/:* ") {
		return "", errors.New("must be a host name with no scheme, port or wildcard, such as api.example.com")
	}
	return strings.ToLower(s), nil
}

func network(s string) (netip.Prefix, error) {
	if addr, err := netip.ParseAddr(s); err == nil {
		return netip.PrefixFrom(addr, addr.BitLen()), nil
	}
	prefix, err := netip.ParsePrefix(s)
	if err != nil {
		return prefix, errors.New("must be an IP address or a range, such as 10.0.0.0/8")
	}
	return prefix.Masked(), nil
}
