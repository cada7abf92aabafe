package vm

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/scalesync/scalesync/audit"
	"github.com/scalesync/scalesync/internal/policy"
	"github.com/scalesync/scalesync/internal/testing/e2e"
	"github.com/scalesync/scalesync/internal/testing/manual"
	"github.com/scalesync/scalesync/internal/testing/require"
	"github.com/scalesync/scalesync/syncer"
)

const (
	settingsFile    = "/etc/scalesync/scalesync.yaml"
	environmentFile = "/etc/scalesync/scalesync.env"
	stateDir        = "/var/lib/scalesync"
	// admin follows the manual, with sudo.
	admin = "kim"
)

// machine is the inside of a virtual machine, with an SSH server for Git and the AWS
// simulator, both on its loopback.
type machine struct {
	*e2e.World
	// revision is the latest commit.
	revision string
}

func newMachine(t *testing.T) *machine {
	m := &machine{World: e2e.On(t, e2e.AWS)}
	m.StateDir = stateDir
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(m.Finish(exec.Command("journalctl", "--unit=scalesync*", "--lines=60")).All())
		}
	})
	m.asRoot(`useradd --create-home ` + admin + `
		echo "` + admin + ` ALL=(ALL) NOPASSWD: ALL" >/etc/sudoers.d/admin
		cd ~` + admin + `
		ssh-keygen -q -t ed25519 -N "" -f deploy-key
		install -D -m 600 deploy-key.pub /root/.ssh/authorized_keys
		echo "localhost $(cat /etc/ssh/ssh_host_ed25519_key.pub)" >known_hosts
		touch kubeconfig
		systemctl start ssh`)

	m.PutPolicy(e2e.Operator, "cpu", e2e.Tracking(60))
	m.revision = m.Commit("cpu.yaml", e2e.CPUPolicy(60))
	// The repository is in /tmp, which the daemon can reach only through SSH.
	m.Settings["state_dir"], m.Settings["source"] = stateDir, e2e.Map{"url": "root@localhost:" + m.Repo.Dir, "interval": "20s"}
	m.AWS["aws"].(e2e.Map)["interval"], m.AWS["aws"].(e2e.Map)["cloudtrail_interval"] = "3s", "30s"
	m.Settings["listen"] = "127.0.0.1:9464"
	return m
}

// await is Eventually for an emulated processor: it asks less often, and for longer.
func (m *machine) await(what string, condition func() bool) {
	m.T.Helper()
	for tries := 300; !condition(); tries-- {
		if tries == 0 {
			m.T.Fatal("timed out waiting for " + what)
		}
		time.Sleep(time.Second)
	}
}

func (m *machine) awaitSync() {
	m.T.Helper()
	m.await("the target to be in sync", func() bool {
		target := m.Status().Targets[0]
		return target.Revision == m.revision && target.Reachable && target.Counts[syncer.InSync] == 1
	})
}

func (m *machine) succeeds(what string, cmd *exec.Cmd) string {
	m.T.Helper()
	result := m.Finish(cmd)
	if result.Code != 0 {
		m.T.Fatalf("%s exited %d:\n%s", what, result.Code, result.All())
	}
	return strings.TrimSpace(result.All())
}

// asRoot runs a script of the test's own.
func (m *machine) asRoot(script string) string {
	m.T.Helper()
	return m.succeeds(script, exec.Command("sh", "-ec", script))
}

// asAdmin runs a command in a login of its own, which starts in a folder.
func (m *machine) asAdmin(dir, command string) string {
	m.T.Helper()
	output := m.succeeds(command, exec.Command("runuser", "--login", admin, "--command", "cd "+dir+" && "+command))
	m.T.Logf("$ %s\n%s", command, output)
	return output
}

func (m *machine) recipe(heading string) []string {
	m.T.Helper()
	return manual.Recipe(m.T, payload+"/clone/docs/deployment.md", heading)
}

// follow runs the commands under a heading of the manual, and returns what each printed.
func (m *machine) follow(dir, heading string) (outputs []string) {
	m.T.Helper()
	for _, command := range m.recipe(heading) {
		outputs = append(outputs, m.asAdmin(dir, command))
	}
	return outputs
}

func (m *machine) read(file string) string {
	m.T.Helper()
	content, err := os.ReadFile(file)
	m.Must(err)
	return string(content)
}

// editSettings keeps the file's owner and mode, as an editor would.
func (m *machine) editSettings() {
	m.T.Helper()
	m.SaveSettings()
	m.Must(os.WriteFile(settingsFile, []byte(m.read(m.Dir+"/scalesync.yaml")), 0))
}

func (m *machine) configure() {
	m.T.Helper()
	m.editSettings()
	environment := strings.Replace(m.read(environmentFile), "#GIT_SSH_COMMAND=", "GIT_SSH_COMMAND=", 1) +
		fmt.Sprintf("AWS_ACCESS_KEY_ID=%s\nAWS_SECRET_ACCESS_KEY=dummy\nAWS_EC2_METADATA_DISABLED=true\n", e2e.ProgramKey)
	m.Must(os.WriteFile(environmentFile, []byte(environment), 0))
	m.follow("~", configure)
}

func (m *machine) check() {
	m.T.Helper()
	m.Contains(m.follow("~", check)[0], "ok      state: ", "ok      git: ", "ok      aws: autoscaling:PutScalingPolicy")
}

func (m *machine) start() {
	m.T.Helper()
	for _, command := range m.recipe(start) {
		// The page says to let the first fetch end.
		if command == "scalesync status" {
			m.awaitSync()
		}
		m.asAdmin("~", command)
	}
}

// property returns one of the daemon's unit.
func (m *machine) property(name string) string {
	m.T.Helper()
	return m.asRoot("systemctl show --value --property=" + name + " scalesync.service")
}

// repair makes drift, and requires that the simulator gets one write, which restores a target.
func (m *machine) repair(target float64) {
	m.T.Helper()
	writes, ends := len(m.AWSWrites()), len(m.Records(audit.DriftEnd))
	m.PutPolicy(e2e.Operator, "cpu", e2e.Tracking(85))
	m.await("the drift's end", func() bool { return len(m.Records(audit.DriftEnd)) > ends })
	received := m.AWSWrites()[writes:]
	require.Equal(m.T, len(received), 1)
	require.Equal(m.T, received[0].Action, "PutScalingPolicy")
	require.Equal(m.T, policy.Dig[float64](policy.As[e2e.Map](received[0].Input), "TargetTrackingConfiguration", "TargetValue"), target)
	require.Equal(m.T, m.CPUTarget(), target)
}

// pinLog returns what requires that the audit log still verifies, and has all that it has now.
func (m *machine) pinLog() (requireKept func()) {
	m.T.Helper()
	head := e2e.Decode[audit.Verification](m.World, m.Run(0, "audit", "verify", "-o", "json")).Head
	return func() {
		m.T.Helper()
		m.Run(0, "audit", "verify", "--head", head.Hash)
		require.Equal(m.T, slices.ContainsFunc(m.Records(audit.Write), func(r audit.Record) bool { return r.Seq <= head.Seq }), true)
	}
}
