// Package desktest holds the property tests of filters, paths and access rules. They run a help desk, with random
// rows and random rules, on every engine and across sources.
//
// The reference in model_test.go works on plain Go values, and shares no code with the product.
package desktest
