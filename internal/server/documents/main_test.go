package documents

import (
	"testing"

	"github.com/riffle-graphql/riffle/internal/testing/testkit"
)

func TestMain(m *testing.M) {
	testkit.Seed(100)
	m.Run()
}
