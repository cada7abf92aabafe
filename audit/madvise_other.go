//go:build !linux

package audit

import bolt "go.etcd.io/bbolt"

func unpin(*bolt.Tx) {}

func readAhead(*bolt.Tx) (stop func()) { return func() {} }
