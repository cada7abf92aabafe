// Package azure tests the Azure simulator with Azure's own generated client. It
// is a module of its own so that the product does not depend on that client.
package azure
