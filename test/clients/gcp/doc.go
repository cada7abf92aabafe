// Package gcp checks the Google Cloud simulator against Google's generated
// clients and the API descriptions that ship with them. It is a module of its
// own, to keep their 416 MB of source out of scalesync's dependencies.
package gcp
