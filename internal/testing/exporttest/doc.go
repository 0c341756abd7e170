// Package exporttest holds the tests that run riffle export, as a process of its own, against real databases.
package exporttest
