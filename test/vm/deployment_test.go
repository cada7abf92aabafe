package vm

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/manual"
	"github.com/scalesync/scalesync/internal/testing/require"
)

// The headings of docs/deployment.md that have commands.
const (
	fromDeb     = "### From the .deb"
	fromTarball = "### From the tarball"
	fromClone   = "### From a clone"
	configure   = "## 2. Configure"
	check       = "## 3. Check"
	start       = "## 4. Start"
	readLog     = "## Read the log"
	reload      = "## Change the settings"
	upgrade     = "## Upgrade"
	remove      = "## Remove"
)

// This one needs no machine.
func TestEveryRecipeOfThePageIsFollowed(t *testing.T) {
	recipes := manual.Recipes(t, repository+"/docs/deployment.md")
	followed := []string{fromDeb, fromTarball, fromClone, configure, check, start, readLog, reload, upgrade, remove}
	require.Equal(t, slices.Sorted(maps.Keys(recipes)), slices.Sorted(slices.Values(followed)))
	for _, blocks := range recipes {
		require.Equal(t, len(blocks), 1)
	}
}

func TestDebFromInstallToPurge(t *testing.T) {
	inMachine(t, func(m *machine) {
		m.follow(payload+"/new", fromDeb)
		require.Equal(m.T, m.property("ActiveState"), "inactive")
		m.configure()
		m.check()
		m.start()
		m.repair(60)
		m.revision = m.Commit("cpu.yaml", e2e.CPUPolicy(55))
		m.awaitSync()
		require.Equal(m.T, m.CPUTarget(), 55)

		reloadGoodAndBad(m)
		readJournal(m)
		kill(m)
		fireTimer(m)
		purge(m)
	})
}

func reloadGoodAndBad(m *machine) {
	pid := m.property("MainPID")
	reloadUntil := func(status, mode string) {
		m.T.Helper()
		m.editSettings()
		m.follow("~", reload)
		m.await("the reload", func() bool {
			return strings.HasPrefix(m.property("StatusText")+".", status) && m.Status().Targets[0].Mode == mode
		})
	}
	m.AWS["mode"] = "observe"
	reloadUntil("running.", "observe")
	m.AWS["mode"] = "enforce"
	reloadUntil("running.", "enforce")

	m.AWS["mode"], m.Settings["sourse"] = "observe", "a typo"
	reloadUntil("running on the old settings", "enforce")
	m.Contains(m.asAdmin("~", m.recipe(reload)[1]), "running on the old settings")
	m.AWS["mode"] = "enforce"
	delete(m.Settings, "sourse")
	m.editSettings()
	m.repair(55)
	require.Equal(m.T, m.property("MainPID"), pid)
}

func readJournal(m *machine) {
	outputs := m.follow("~", readLog)
	all, warnings := outputs[0], outputs[1]
	m.Contains(all, "msg=write audit=", "id=aws/policy/web/cpu", "targetValue 85 → 60")
	require.Equal(m.T, strings.Contains(all, `{\"`), false)
	m.Contains(warnings, "the new settings are refused", "sourse")
	require.Equal(m.T, strings.Contains(warnings, "level=INFO"), false)
}

func kill(m *machine) {
	requireKept := m.pinLog()
	m.asRoot("kill -KILL " + m.property("MainPID"))
	m.await("the restart", func() bool { return m.property("NRestarts") == "1" && m.property("ActiveState") == "active" })
	m.awaitSync()
	m.repair(55)
	requireKept()
	m.AwaitRecord(audit.Gap, func(r audit.Record) bool { return r.Reason == audit.GapDaemon })
}

// fireTimer sets the clock to the start of the next Monday.
func fireTimer(m *machine) {
	monday := time.Now().UTC().Truncate(24*time.Hour).AddDate(0, 0, 1)
	for monday.Weekday() != time.Monday {
		monday = monday.AddDate(0, 0, 1)
	}
	m.asRoot(fmt.Sprint("date --set=@", monday.Unix()-1))
	report := stateDir + "/reports/" + monday.Format(time.DateOnly) + ".html"
	m.await(report, func() bool { return exists(report) })
	m.asAdmin("~", "grep --count aws/policy/web/cpu "+report)
}

func purge(m *machine) {
	requireKept := m.pinLog()
	m.follow("~", remove)
	require.Equal(m.T, m.property("MainPID"), "0")
	require.Equal(m.T, m.asRoot("find /usr/bin /usr/lib/systemd /etc/systemd -name 'scalesync*'"), "")
	require.Equal(m.T, strings.Fields(m.asRoot("ls /etc/scalesync")), []string{"deploy-key", "known_hosts", "kubeconfig"})
	require.Equal(m.T, m.asRoot("stat --format=%U "+stateDir+"/audit.db "+stateDir+"/reports/*.html"), "scalesync\nscalesync")
	requireKept()
	records := m.Records()
	require.Equal(m.T, records[len(records)-1].Event, audit.Stop)
}

func exists(file string) bool {
	_, err := os.Stat(file)
	return err == nil
}

func TestUpgradeFromTheRelease(t *testing.T) {
	inMachine(t, func(m *machine) {
		m.follow(payload+"/released", fromDeb)
		m.configure()
		m.start()
		m.repair(60)
		requireKept, settings := m.pinLog(), m.read(settingsFile)+m.read(environmentFile)
		running := func() string { return m.asRoot("/proc/" + m.property("MainPID") + "/exe version") }
		before := running()

		m.follow(payload+"/new", upgrade)
		require.Equal(m.T, running(), m.succeeds("version", exec.Command(m.Binary, "version")))
		require.Equal(m.T, running() == before, false)
		require.Equal(m.T, m.read(settingsFile)+m.read(environmentFile), settings)
		require.Equal(m.T, m.asRoot("systemctl is-enabled scalesync.service scalesync-report.timer"), "enabled\nenabled")
		m.awaitSync()
		requireKept()
		require.Equal(m.T, len(m.AWSWrites()), 1)
		m.repair(60)
		m.check()
	})
}

func TestTarballWithAnotherUsersRepository(t *testing.T) {
	inMachine(t, func(m *machine) {
		m.asRoot("cp " + payload + "/new/*.tar.gz ~" + admin)
		m.follow("~", fromTarball)
		m.asRoot("git clone --quiet " + m.Repo.Dir + " /srv/scaling && chown -R " + admin + " /srv/scaling")
		m.Settings["source"].(e2e.Map)["url"] = "/srv/scaling"
		m.configure()
		m.check()
		m.start()
		m.repair(60)
	})
}

func TestCloneAndAMissingStateFolder(t *testing.T) {
	inMachine(t, func(m *machine) {
		// The machine has no Go, so the host has run the first command.
		commands := m.recipe(fromClone)
		require.Equal(m.T, commands[0], "make build")
		for _, command := range commands[1:] {
			m.asAdmin(payload+"/clone", command)
		}
		m.configure()
		m.check()

		m.Must(os.RemoveAll(stateDir))
		advice := m.asAdmin("~", "! "+m.recipe(check)[0])
		m.Contains(advice, stateDir+" does not exist")
		require.Equal(m.T, strings.Contains(advice, "source.url"), false)
		_, remedy, _ := strings.Cut(advice, "sudo install")
		remedy, _, _ = strings.Cut(remedy, "\n")
		m.asAdmin("~", "sudo install"+remedy)
		m.check()
		m.start()
		m.repair(60)
	})
}
