package config

import (
	"slices"
	"strconv"

	"github.com/urfave/cli/v3"
)

const configFlag = "config"

// Flags returns --config and the flags of the groups. Each command needs its own.
func Flags(groups Group) []cli.Flag {
	flags := []cli.Flag{&cli.GenericFlag{
		Name: configFlag, Usage: "read settings from this `FILE`", DefaultText: DefaultFile + ", if present",
		Value: &typed{}, TakesFile: true, Local: true,
	}}
	for _, section := range new(Config).sections() {
		for _, s := range section.settings {
			if s.group&groups != 0 {
				flags = append(flags, s.cliFlag(section.title))
			}
		}
	}
	return flags
}

func (s setting) cliFlag(category string) cli.Flag {
	usage := s.usage
	if s.list {
		usage += "; repeatable"
	}
	if !s.toggle {
		return &cli.GenericFlag{
			Name: s.flag, Category: category, Usage: usage, Value: &typed{}, TakesFile: s.path, Local: true,
			DefaultText: s.initial, HideDefault: s.initial == "",
		}
	}
	on := s.initial == "true"
	if on {
		usage += "; --" + s.flag + "=false turns it off"
	}
	return &cli.BoolFlag{Name: s.flag, Category: category, Usage: usage, Value: on, HideDefault: true, Local: true}
}

// typed keeps a flag's values as they were typed. The library would split them at commas, and
// quote them, passwords included, in its errors.
type typed struct{ texts []string }

func (t *typed) Set(s string) error { t.texts = append(t.texts, s); return nil }
func (t *typed) Get() any           { return t }
func (t *typed) String() string     { return "" }

// givenFlags returns what was typed for each flag, before or after the name of the command.
func givenFlags(cmd *cli.Command) map[string][]string {
	given := map[string][]string{}
	for _, c := range slices.Backward(cmd.Lineage()) {
		for _, flag := range c.Flags {
			switch f := flag.(type) {
			case *cli.GenericFlag:
				if t, ok := f.Value.(*typed); ok && len(t.texts) > 0 {
					given[f.Name] = append(given[f.Name], t.texts...)
				}
			case *cli.BoolFlag:
				if f.IsSet() {
					given[f.Name] = []string{strconv.FormatBool(f.Get() == true)}
				}
			}
		}
	}
	return given
}
