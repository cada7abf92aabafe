// Package audit is the bbolt file that holds the hash-chained audit log and the working
// state, with the log's queries and reports. docs/audit-format.md describes the file.
//
//   - Writing: update.go groups changes into commits, and tx.go is what a change may do.
//   - Reading: query.go narrows a query to a span, and reader.go decodes that.
//   - Reporting: sieve.go picks records by their headers, builder.go makes a Report of
//     them, layout.go arranges that for people, and render.go prints it.
//   - Checking: verify.go walks the chain, seal.go covers the working state, and
//     pages.go the structure of the file.
//   - Several logs: merge.go finds which files are copies of one log.
package audit
