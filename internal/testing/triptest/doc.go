// Package triptest counts the round trips of queries on real servers, and holds the rows that are read ahead
// to those that are read level by level.
package triptest
