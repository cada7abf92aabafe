package app

import (
	"testing"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/config"
	"github.com/scalesync/scalesync/internal/testing/require"
)

func TestWhatGitDeclaresIsUnknownUntilACommitIsAccepted(t *testing.T) {
	a := &app{Settings: &config.Settings{StateDir: t.TempDir()}}
	var prod target
	prod.Name = "prod"
	declared := func() positions { return a.readDeclared(t.Context(), nil, []target{prod}, &Fleet{})["prod"] }
	store := func(state map[string]string) {
		log, err := audit.Open(a.auditFile(), audit.Options{})
		require.Equal(t, err, nil)
		require.Equal(t, log.Update(func(tx *audit.Tx) { tx.Put(audit.Targets, "prod", state) }), nil)
		require.Equal(t, log.Close(), nil)
	}
	require.Equal(t, declared() == nil, true)
	store(map[string]string{"rejected": "9f2c1a"})
	require.Equal(t, declared() == nil, true)
	store(map[string]string{"revision": "41be07"})
	require.Equal(t, declared() == nil, false)
}
